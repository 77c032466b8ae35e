# A USB stick that also feeds rngd. Only rngwatch reads the port, and rngd reads the pipe.

sources:
  - url: /dev/ttyACM0  # with several sticks, use the link in /dev/serial/by-id
    name: stick
    format: binary
    # Judged bytes, and none during a critical alarm. The systemd unit makes this folder.
    forward: /run/rngwatch/stick
    # Some sticks wait for a command. A OneRNG needs two: noise on, then output on.
    #start: 'cmd0\ncmdO\n'
