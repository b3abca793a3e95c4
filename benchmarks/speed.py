"""Speed beside the peers, in one run: ``python -m benchmarks.speed``. Run it on an idle machine."""

import click

from benchmarks import latency, throughput


@click.command()
@click.option("--seeds", default=3, help="Series and runs for each workload.")
@click.option("--only", type=click.Choice(["throughput", "latency"]))
@click.option("--extras/--no-extras", default=True, help="Whether to time pymc-extras, which takes minutes.")
def main(seeds, only, extras):
    if only != "latency":
        table = throughput.table(range(1, seeds + 1), extras)
        click.echo(
            f"Smallest bulk ESS per CPU second\n{table.to_string(float_format='{:,.1f}'.format, na_rep='')}\n"
        )
    if only != "throughput":
        click.echo(latency.table().to_string(float_format="{:.3g}".format))


if __name__ == "__main__":
    main()
