from forestcli.cli.main import main

main()
