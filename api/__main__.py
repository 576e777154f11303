from trustream.cli.main import main

main()
