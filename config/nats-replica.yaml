# One replica of several that share a NATS server. No two may have a subject in common.

sources:
  - url: nats://localhost:4222/rng.east.>
    # The server holds the bits, in memory, for this long. A longer restart loses some.
    max_age: 2min
    #username: rngwatch
    #password_file: password
