from gograph.cli.main import main

main()
