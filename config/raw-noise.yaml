# Noise before its whitener, which is not fair by design. Each source says what healthy means.

sources:
  # With an SP 800-90B assessment: alarm if the samples can be guessed better than it allows.
  - url: tcp://127.0.0.1:9001
    name: diode
    bits: 8
    min_entropy: 4  # bits a sample

  # Without one: alarm if the source changes. Run with --state, or every start learns anew.
  - url: tcp://127.0.0.1:9002
    name: oscillator
    learn: 2e6

# Better than learning from the live stream: rngwatch learn good.bin --output noise.baseline
#streams:
#  oscillator: {baseline: noise.baseline}
