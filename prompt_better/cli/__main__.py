from prompt_better.cli.app import main

main()
