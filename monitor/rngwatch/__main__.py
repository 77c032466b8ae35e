from rngwatch.cli.app import main

main()
