# A microcontroller that prints hex words, such as `Random = 0x01CD53C0`, on a serial port.

sources:
  - url: /dev/ttyUSB0
    name: board
    baud: 9600
    format: hex  # or noise at a wrong baud rate would be judged as binary
    silence_timeout: 10s
    # For a board that resets when the port opens, and then wants a command:
    #start_delay: 2s
    #start: 'go\r\n'
