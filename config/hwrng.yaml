# The kernel's hardware generator. It takes root, or deploy/systemd/70-rngwatch.rules, to read.

sources:
  - url: /dev/hwrng
    format: binary
    rate: 100 kbit/s  # the rest of its output is left to the kernel
