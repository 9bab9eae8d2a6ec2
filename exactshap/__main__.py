from exactshap.cli import main

main()
