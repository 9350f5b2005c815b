from gatelearn.cli.app import main

main()
