// The data that the page is given, by a report or by the API.

declare const Chart: typeof import("chart.js").Chart;

type Unit =
    | "number"
    | "count"
    | "bytes"
    | "seconds"
    | "bytes_per_s"
    | "flops"
    | "flops_per_s"
    | "watts"
    | "joules"
    | "hertz"
    | "fraction"
    | "money"
    | "text";

/** A figure of a result, as the fields table describes it. */
interface Field {
    key: string;
    label: string;
    unit: Unit;
    /** For those who don't know the term. */
    meaning?: string;
}

/** Options by their flag's name. */
type Scenario = Record<string, any>;

interface Run {
    id: number;
    created_at: string;
    label: string | null;
    command: string;
    system: string;
    chips: number;
    time_s: number;
    /** The first of the runs that one command stored together. */
    study: number;
    /** That command: "sweep", "compare", "plan" or the run's own. */
    study_command: string | null;
    scenario: Scenario;
    /** The quantities among its options and the keys of `set`, in base units. */
    option_values: Record<string, number>;
    result: Record<string, any>;
    /** Of this run alone, where its result has none, or a whole study's. */
    answer?: string;
    /** Those of its result's warnings that are about its `compare` or `plan`, and not about it. */
    study_warnings: string[];
    /** What makes its figures moot: "does not fit in memory". */
    shortfall: string | null;
}

interface Catalog {
    version: string;
    database: string;
    fields: Field[];
    /** What each command answers. */
    questions: Record<string, string>;
    /** What is said of a run whose transfers were taken as flows. */
    flows_caveat: string;
    runs: Run[];
    omitted_runs: number;
}

interface Finding {
    name: string;
    text: string;
    fault?: string;
}

/** The hottest cable between two devices, in its busier direction. */
interface Link {
    /** Those beside it that are as hot, and itself. */
    cables: number;
    src: string;
    dst: string;
    kind: string;
    tier: string;
    bandwidth_Bps: number;
    bytes: number;
    utilization: number;
    wait_s: number;
    max_queue_bytes: number;
}

interface Tier {
    kind: string;
    tier: string;
    links: number;
    bytes: number;
    mean_utilization: number;
    max_utilization: number;
    wait_s: number;
}

type Measure = "utilization" | "wait_s";

/** The largest value among the links of each cell; null where a cell has none. */
type Heat = Record<Measure, (number | null)[]>;

interface Axis {
    name: string;
    size: number;
    /** Chips in one cell along this axis. */
    block: number;
    wraps: boolean;
    /** How many chips along x, y and z a cable that wraps round this axis also leads. */
    twist: number[];
}

/** Cells are numbered with x fastest. Each has one value an axis: its cable to the next cell. */
interface Torus extends Heat {
    /** x, y, z and slice, always. */
    axes: Axis[];
}

/** The links of one tier, by the device at their lower end. */
interface TierMap extends Heat {
    kind: string;
    tier: string;
    device: string;
    devices: number;
    /** Devices in one cell. */
    block: number;
}

interface SwitchKind {
    name: string;
    devices: number;
    /** Devices in one dot. */
    block: number;
}

/** Its heat is by line. */
interface SwitchMap extends Heat {
    kinds: SwitchKind[];
    /** The kind and the dot of one end, and then of the other. */
    lines: number[][];
}

interface Load {
    interval_s: number;
    tiers: { kind: string; tier: string; utilization: number[] }[];
}

interface Occupancy {
    interval_s: number;
    series: Record<string, number[]>;
}

interface ChipProfile {
    block: number;
    compute_s: number[];
    exposed_comm_s: number[];
    idle_s: number[];
}

interface Label {
    name: string;
    axis: string;
}

interface Operation extends Label {
    /** The mean over chips. */
    time_s: number;
}

/** Start and end in ticks, index into the timeline's labels, and operations merged into it. */
type Span = [number, number, number, number];

interface Timeline {
    tick_s: number;
    labels: Label[];
    lanes: { chip: number; name: string; spans: Span[] }[];
}

interface Candidate {
    system: string;
    layout: string;
    time_s: number;
    cost: number | null;
    energy_j: number | null;
    /** The limit of the plan that it is past. */
    breaks: string | null;
}

interface Notes {
    dimensions?: { name: string; size: number; stride: number; kind: string }[];
    timeline?: Timeline;
    memory?: Record<string, number>;
    latency_quantiles?: Record<string, number[]>;
    occupancy?: Occupancy;
    assumptions?: Record<string, string>;
    assumed_legend?: string;
    expected_error?: string;
    /** The `compare` or `plan` that made the run. */
    study?: Scenario;
    candidates?: Candidate[];
    /** The result of the same run without its faults. */
    healthy?: Run["result"];
}

interface WhatIf {
    change: string;
    speedup: number;
    /** Where another layout then does better, with the further speedup. */
    chosen_again?: { layout_options: string; speedup: number };
}

interface Explanation {
    figure: string;
    findings: Finding[];
    what_if: WhatIf[];
    warnings?: string[];
}

interface RunSummary extends Run {
    /** On the last run of a study, the expected error of them all. */
    study_error?: string;
    /** On the last run of a sweep, what they all come to. */
    sweep_answer?: string;
    /** Without those that only pictures need. */
    notes: Notes;
}

interface RunDetail extends RunSummary {
    /** Of the simulation behind links and chips: the whole run, or one step of an `infer`. */
    span_s: number;
    operations: Operation[];
    time_parts: { name: string; time_s: number }[];
    findings: Finding[];
    explanation?: Explanation;
    tiers: Tier[];
    hottest_links: Link[];
    dead_links: { src: string; dst: string }[];
    torus?: Torus;
    tier_maps: TierMap[];
    switch_map?: SwitchMap;
    load?: Load;
    chip_profile: ChipProfile;
}

interface Measurement {
    group: string;
    family: string;
    source: string;
    command_line: string;
    key: string;
    measured: number;
    predicted: number;
    /** The size of the error, with constants fitted without this source. Release 1.0 gave none. */
    held_out_error?: number;
    /** On the first row, of them all. */
    answer?: string;
    warnings?: string[];
}

/** What a report holds in place of a server. */
interface Report {
    catalog: Catalog;
    /** What the catalog lacks of each run. Past a size, only summaries. */
    details: (RunDetail | RunSummary)[];
    validation?: Measurement[];
}

interface FormOption {
    name: string;
    type: "switch" | "choice" | "list" | "value";
    help: string;
    placeholder: string;
    choices: string[];
    required: boolean;
}

interface Job {
    id: number;
    /** Its command line. */
    name: string;
    state: "running" | "done" | "failed" | "cancelled";
    progress: number;
    elapsed_s: number;
    run_ids: number[];
    results: any[];
    message: string;
}
