from walklab.cli.main import main

main(prog_name="walklab")
