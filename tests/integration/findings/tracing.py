import clprobe


def trace(*command, **options):
    result = clprobe.trace([str(word) for word in command], **options)
    assert result.exit_code == 0
    return result


def host_cpu(result):
    return result.cases[0].cpu_ms.host_total


def finding(result, id):
    return next((each for each in result.findings if each.id == id), None)
