from armaspec.cli import main

main(prog_name="armaspec")
