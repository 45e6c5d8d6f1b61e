"""The command line. Its entry point imports nothing until it can catch Ctrl-C."""


def main() -> None:
    try:
        from clprobe.cli.endings import run_to_the_end

        run_to_the_end()
    except KeyboardInterrupt:
        raise SystemExit(130) from None
