from adapose.cli.main import main

main()
