# A switch of two chips, by a full mesh of four, by a ring of two.
base: torus
graph:
  chips: 16
  switches: {hub: 8}
  links: [chip0 hub0, chip1 hub0, chip2 hub1, chip3 hub1, chip4 hub2,
    chip5 hub2, chip6 hub3, chip7 hub3, chip8 hub4, chip9 hub4,
    chip10 hub5, chip11 hub5, chip12 hub6, chip13 hub6, chip14 hub7,
    chip15 hub7, chip2 chip0 50GB/s, chip3 chip1 50GB/s, chip4 chip0 50GB/s, chip4 chip2 50GB/s,
    chip5 chip1 50GB/s, chip5 chip3 50GB/s, chip6 chip0 50GB/s, chip6 chip2 50GB/s, chip6 chip4 50GB/s,
    chip7 chip1 50GB/s, chip7 chip3 50GB/s, chip7 chip5 50GB/s, chip10 chip8 50GB/s, chip11 chip9 50GB/s,
    chip12 chip8 50GB/s, chip12 chip10 50GB/s, chip13 chip9 50GB/s, chip13 chip11 50GB/s, chip14 chip8 50GB/s,
    chip14 chip10 50GB/s, chip14 chip12 50GB/s, chip15 chip9 50GB/s, chip15 chip11 50GB/s, chip15 chip13 50GB/s,
    chip0 chip8 2x 2us, chip1 chip9 2x 2us, chip2 chip10 2x 2us, chip3 chip11 2x 2us, chip4 chip12 2x 2us,
    chip5 chip13 2x 2us, chip6 chip14 2x 2us, chip7 chip15 2x 2us]
