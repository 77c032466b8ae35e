# Devices that connect over TCP and send packed bytes.
# In every example, a line that starts with `#` and no space is a setting to turn on.

sources:
  # Each sender is a stream, named by its address. Use 0.0.0.0 to let other machines in.
  - url: tcp://127.0.0.1:9000

  # A port for one device gives it a lasting name, and an alarm if it never connects.
  - url: tcp://127.0.0.1:9001
    name: hsm
    min_rate: 100 kbit/s
    # Across a network, encrypt the bits. With ca_file, only certified devices get in.
    #cert_file: server.pem
    #ca_file: ca.pem
