from prompt_better.cli import main

main()
