from acrawl.apps.cli.main import main

main()
