from gumleaf.cli import main

main()
