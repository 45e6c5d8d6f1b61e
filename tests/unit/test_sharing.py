import shlex
import subprocess
from dataclasses import replace

import pytest

from clprobe.errors import IncompleteError
from clprobe.formats import results, saving
from clprobe.formats.sharing import safe_to_share
from clprobe.result import Finding
from clprobe.storage import home
from tests.invented import factory


def traced(words):
    line, result = shlex.join(words), factory.trace()
    return replace(
        result,
        workload=replace(result.workload, name=line, command=words),
        findings=[Finding("a", f"Try `{line}`.", title="A", command=line)],
        keep=[f"$ {line}"],
    )


def compared(*lines):
    result = factory.trace()
    return replace(
        result,
        command="versus",
        workload=replace(result.workload, name=" vs ".join(lines), command=["sh", "-c", lines[0]]),
        cases=[replace(result.cases[0], name=line, command=line) for line in lines],
    )


def words_in_a_shell(line):
    return subprocess.check_output(["sh", "-c", f"printf '%s\\n' {line}"], text=True).splitlines()


@pytest.mark.parametrize("secret", ["Zq9x7Lm2", "Zq9x"])
@pytest.mark.parametrize(
    "line",
    [
        "detect --password {} model",
        "detect -token={}",
        "detect --hfToken {}",
        "env AWS_SECRET_ACCESS_KEY={} detect",
        "env PGPASSWORD={} detect",
        "detect rtsp://admin:{}@camera/1",
        "detect 'rtsp://admin:p@{}@camera/1'",
        "detect 'https://host/model?version=2&api_key={}&size=3'",
        "detect 'https://host/model?X-Amz-Signature={}'",
        "detect -H 'Authorization: Bearer {}'",
        "detect -H 'X-Api-Key: {}'",
        "detect -u me:{}",
        """detect --config '{{"size": 3, "client_secret": "{}"}}'""",
        "detect --password 'two {} words'",
        "detect '--password=two {} words'",
        '''detect --password "it's{}"''',
        "detect '--pass=a&b;{}'",
        "detect hf_{}aaaaaaaaaaaaaaaa",
        "sh -c 'cd x && TOKEN={} detect'",
        """sh -c "detect --api-key '{}'; true" """,
    ],
)
def test_a_secret_is_nowhere_in_a_result(line, secret):
    line = line.format(secret)
    for result in traced(shlex.split(line)), compared("detect", line):
        safe = safe_to_share(result)
        assert secret.encode() not in results.to_json(safe)
        assert "fill in FILL_IN_" in safe.notes[-1]
        assert safe_to_share(safe) == safe


@pytest.mark.parametrize(
    "line",
    [
        "llama --max-tokens 4096 --tokenizer vocabulary --token-file secret.txt -p 'the key is'",
        "ffmpeg -pass 2 -force_key_frames source --monkey island --auth none --token --verbose",
        "sh -c 'PWD=/data detect --token $TOKEN https://host:8080/a@b?size=3'",
    ],
)
def test_other_words_stay(line):
    result = traced(shlex.split(line))
    assert safe_to_share(result) == result


def test_the_rest_of_a_command_stays_and_different_secrets_stay_different():
    safe = safe_to_share(compared("a --token first1 -n 2", "a 'h://x?token=second&n=2'"))
    assert [case.command for case in safe.cases] == [
        "a --token FILL_IN_TOKEN -n 2",
        "a 'h://x?token=FILL_IN_TOKEN_2&n=2'",
    ]


@pytest.mark.parametrize("name", ["ada", "ada lovelace"])
def test_commands_without_the_home_folder_mean_the_same(monkeypatch, tmp_path, name):
    monkeypatch.setenv("HOME", folder := str(tmp_path / name))
    words = [f"{folder}/detect", f"--model={folder}/my model", "", f"-I{folder}", f"cd {folder};x"]
    safe = safe_to_share(replace(traced(words), stacks={f"main ({folder}/a.py)": 3}))
    assert folder.encode() not in results.to_json(safe)
    assert safe.stacks == {"main (~/a.py)": 3}
    finding = safe.findings[0]
    lines = finding.command, finding.text.split("`")[1], safe.keep[0][2:]
    for line in *lines, home.pasteable(safe.workload.command):
        assert words_in_a_shell(line) == words


def test_only_the_home_folder_itself_is_hidden(monkeypatch):
    monkeypatch.setenv("HOME", "/home/me")
    assert home.hide("/home/me/a /home/merlin /mnt/home/me") == "~/a /home/merlin /mnt/home/me"
    monkeypatch.setenv("HOME", "/")
    assert home.hide("/data / x") == "/data / x"


def test_a_measurement_that_breaks_off_is_saved_without_secrets(tmp_path):
    def measure():
        raise IncompleteError("It broke off.", traced(["detect", "--token", "Zq9x7Lm2"]))

    with pytest.raises(IncompleteError) as raised:
        saving.measure_and_save(measure, tmp_path / "result.json")
    assert raised.value.result.workload.command == ["detect", "--token", "FILL_IN_TOKEN"]
    assert "Zq9x7Lm2" not in (tmp_path / "result.json").read_text()
