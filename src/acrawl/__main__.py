from acrawl.cli.main import main

main()
