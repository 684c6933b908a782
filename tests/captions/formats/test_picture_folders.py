"""translate with a folder of pictures, whose captions are beside them or inside them."""

# ruff: noqa: F811

import json
import shutil
import subprocess
from itertools import product

import numpy as np
import pytest

from fairseq_mmt.captions.formats.columns import Columns
from fairseq_mmt.captions.jobs.forms import open_form
from fairseq_mmt.captions.jobs.saving import write_form
from fairseq_mmt.captions.requests import Outcome
from fairseq_mmt.vision.photos import load_photo
from tests.helpers.echo_translator import SEAL, cases, echo, rows_of  # noqa: F401
from tests.helpers.files import records_of, write

pytestmark = pytest.mark.quick
needs_exiftool = pytest.mark.skipif(not shutil.which("exiftool"), reason="needs ExifTool")


def contents(folder):
    files = (each for each in folder.rglob("*") if each.is_file())
    return {each.relative_to(folder).as_posix(): each.read_bytes() for each in files}


def exiftool(*words):
    return subprocess.run(["exiftool", *words], capture_output=True, check=True).stdout


def test_heic_and_avif_show_what_the_jpeg_shows(cases):
    seal, wax, *others = (
        np.asarray(load_photo(cases / name).resize((32, 32)), float)
        for name in ("seal.jpg", "wax.jpg", "phone.heic", "web.avif")
    )
    assert all(abs(each - seal).mean() < 3 < abs(each - wax).mean() for each in others)


def test_sidecars_become_a_folder_of_translations(echo, cases):
    folder = cases / "sidecars"
    (
        write(folder / "README.txt", "no caption"),
        write(folder / "in" / "Seal.JPG.TXT", "\ufeffa\r", "b\r", ""),
    )
    write(folder / "._seal.txt", "macOS"), write(folder / "._seal.jpg")
    shutil.copy(cases / "wax.jpg", folder / "in" / "seal.jpg")
    shutil.copy(cases / "wax.jpg", folder / "alone.jpg")
    for _ in range(2):
        result = echo("--input", folder, "--output", folder / "de")
        assert echo.pictures() == ["wax", "seal", "wax"]
        assert "left out: README.txt." in result.err and "left out: alone.jpg." in result.err
    done = f"{SEAL.upper()}\n".encode()
    assert contents(folder / "de") == {
        "in/Seal.JPG.TXT": b"A\nB\n",
        "seal.txt": done,
        "wax.txt": done,
    }
    echo("--input", folder, "--output", cases / "out.csv")
    listed = [(row["image"], row["translation"]) for row in rows_of(cases / "out.csv")]
    printed = [
        (row["image"], row["translation"]) for row in records_of(echo("--input", folder).out)
    ]
    assert listed == printed and listed[0] == ("in/seal.jpg", "A\nB")


def test_a_sidecar_of_two_pictures_or_in_another_encoding_is_its_row_s_error(echo, cases):
    shutil.copy(cases / "wax.jpg", cases / "sidecars" / "seal.png")
    (cases / "sidecars" / "wax.txt").write_bytes("café".encode("cp1252"))
    result = echo("--input", cases / "sidecars", "--output", cases / "out")
    assert "seal.jpg or seal.png" in result.err and "not UTF-8" in result.err
    assert not echo.asked and contents(cases / "out") == {"seal.txt": b"", "wax.txt": b""}


def test_a_folder_resumes_and_keeps_corrections_and_other_files(echo, cases):
    write(cases / "sidecars" / "wax.txt", "fail")
    words = ("--input", cases / "sidecars", "--output", output := cases / "out")
    assert echo(*words).status == 1 and echo.pictures() == ["seal", "wax"]
    write(output / "wax.txt", "Mine")
    assert echo(*words).status == 0 and echo.pictures() == ["wax"]
    echo.ending = "!"
    write(output / "notes.md", "mine too")
    assert "kept as out.old-1" in echo(*words).err and (cases / "out.old-1" / "notes.md").exists()
    assert contents(output) == {"seal.txt": f"{SEAL.upper()}!\n".encode(), "wax.txt": b"Mine\n"}


def test_a_listed_caption_is_no_formula_and_keeps_its_correction(echo, cases):
    write(cases / "sidecars" / "seal.txt", "=a")
    words = ("--input", cases / "sidecars", "--output", output := cases / "out.csv")
    echo(*words)
    output.write_bytes(output.read_bytes().replace(b"'=a,'=A", b"'=a,Mine"))
    assert "kept as out" not in echo(*words).err and rows_of(output)[0]["translation"] == "Mine"


def test_no_folder_of_the_user_s_is_replaced(echo, cases):
    before = contents(cases)
    for output, message in (
        ("sidecars", "is read"),
        (".", "is read"),
        ("embedded", "no job wrote"),
        ("wax.jpg", "would replace the picture"),
    ):
        assert message in echo.refusal("--input", cases / "sidecars", "--output", cases / output)
    assert contents(cases) == before
    (cases / "empty").mkdir()
    assert "no picture with a caption" in echo.refusal("--input", cases / "empty")


@needs_exiftool
@pytest.mark.parametrize(("way", "ending"), [("copy", "jpg"), ("sidecar", "xmp")])
def test_a_translation_becomes_another_language_of_the_description(echo, cases, way, ending):
    folder, output, odd = cases / "embedded", cases / "out", "-all= %d\n#é"
    (folder / "wax.jpg").rename(folder / f"{odd}.jpg")
    before, words = contents(folder), ("--input", folder, "--output", output, "--embed", way)
    echo.ending = "\n-Artist=$FileName\n-execute <ß&\\n"
    assert echo(*words).status == 0
    assert [each.image.name for each in echo.asked] == [f"{odd}.jpg", "seal.jpg"]
    files = [output / f"{name}.{ending}" for name in (odd, "seal")]
    found = json.loads(exiftool("-json", "-XMP-dc:all", "-Artist", *files))
    both = {"Description": SEAL, "Description-de": SEAL.upper() + echo.ending}
    assert [each | {"SourceFile": ""} for each in found] == [
        {"SourceFile": "", **both},
        {"SourceFile": "", **both, "Rights": "Public domain"},
    ]
    assert contents(folder) == before and sorted(output.iterdir()) == files
    exiftool("-overwrite_original", "-XMP-dc:Description-de=Mine", files[1])
    echo.ending = ""
    assert "1 row kept as corrected" in echo(*words).err
    assert exiftool("-q", "-s3", "-Description-de", *files).decode().splitlines() == [
        SEAL.upper(),
        "Mine",
    ]


@needs_exiftool
def test_an_xmp_sidecar_comes_before_the_picture_s_own_caption(echo, cases):
    folder = cases / "embedded"
    exiftool("-XMP-dc:Description-en-GB=1.10", folder / "seal.xmp")
    exiftool("-overwrite_original", "-L", "-IPTC:Caption-Abstract=café’s", folder / "wax.jpg")
    shutil.copy(cases / "seal.jpg", folder / "bare.jpg")
    write(folder / "broken.jpg")
    result = echo("--input", folder)
    assert [each["caption"] for each in records_of(result.out)] == ["", "1.10", "café’s"]
    assert "cannot read broken.jpg" in result.err and "left out: bare.jpg" in result.err


@needs_exiftool
def test_alt_text_is_found_and_gains_its_translation(echo, cases):
    folder, output = cases / "alt-text", cases / "out"
    for name, tags in {
        "both.jpg": ["-XMP:Description=a", "-AltTextAccessibility=b"],
        "camera.jpg": ["-ImageDescription=OLYMPUS DIGITAL CAMERA"],
        "exif.jpg": ["-ImageDescription=a hat"],
    }.items():
        exiftool(*tags, "-o", folder / name, cases / "wax.jpg")
    result = echo("--input", folder, "--output", output, "--embed", "copy")
    assert [request.sentence for request in echo.asked] == ["a", "a hat", SEAL]
    assert "is translated: both.jpg." in result.err and "left out: camera.jpg." in result.err
    (found,) = json.loads(
        exiftool("-json", "-XMP-dc:all", "-XMP-iptcCore:all", output / "seal.jpg")
    )
    assert [*found.items()][1:] == [
        ("AltTextAccessibility", SEAL),
        ("AltTextAccessibility-de", SEAL.upper()),
    ]


@needs_exiftool
def test_the_source_language_comes_before_the_default_and_no_third_is_passed_off(echo, cases):
    folder, output = cases / "french-default", cases / "out"
    exiftool("-overwrite_original", "-XMP:Description=UNE LETTRE", folder / "wax.jpg")
    result = echo("--input", folder, "--output", output, "--embed", "copy")
    seal, wax = json.loads(exiftool("-json", "-XMP-dc:all", *sorted(output.iterdir())))
    assert seal["Description-de"] == SEAL.upper() and seal["Description"].startswith("Un phoque")
    assert "Description-de" not in wax and 'not stored as "de": wax.jpg' in result.err
    french, _ = open_form(folder, Columns(None, None, folder, language="fr")).rows()
    assert french.request.sentence.startswith("Un phoque")


@needs_exiftool
def test_iptc_is_read_in_any_usual_encoding(echo, cases):
    captions = ["The keeper’s hat", "A café in Köln", "“Señor” – 20 °C", "© Zürich"]
    folder, encodings, commands = cases / "mac-roman", ("cp1252", "mac_roman", "utf-8"), []
    for number, (caption, encoding) in enumerate(product(captions, encodings)):
        (text := cases / f"{number}.bin").write_bytes(caption.encode(encoding))
        commands += [
            f"-IPTC:Caption-Abstract<={text}",
            "-o",
            folder / f"{number:02}.jpg",
            "-execute",
        ]
    exiftool(*commands[:-1], "-common_args", "-charset", "iptc=utf8", cases / "wax.jpg")
    result = echo("--input", folder)
    assert [request.sentence for request in echo.asked] == [
        *(caption for caption in captions for _ in encodings),
        "The keeper’s seal rests near a café in Zürich.",
    ]
    assert "encoding" in result.err and "00.jpg, 01.jpg, 03.jpg, ... (9 in all)" in result.err


@needs_exiftool
def test_a_raw_file_that_is_left_out_is_named(echo, cases):
    shutil.copy(cases / "raw" / "seal.nef", cases / "raw" / "wax.CR2")
    assert ": seal.nef, seal.xmp. Export" in echo("--input", cases / "raw").err
    assert echo.pictures() == ["wax"]
    (cases / "raw" / "wax.jpg").unlink()
    result = echo("--input", cases / "raw")
    assert result.status == 1 and "seal.nef, seal.xmp, wax.CR2" in result.err


def test_exiftool_is_asked_for_by_name(echo, cases, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "libimage-exiftool-perl" in echo.refusal("--input", cases / "embedded")


def test_a_confined_job_reads_nothing_outside_its_folder(cases):
    job = cases / "sidecars"
    (job / "link.jpg").symlink_to(cases / "seal.jpg")
    (job / "link.txt").write_text("a")
    (job / "wax.txt").unlink()
    (job / "wax.txt").symlink_to(write(cases / "private.txt", "secret"))
    names = ["../seal.jpg", str(cases / "seal.jpg"), "..\\SEAL.jpg", "LINK.jpg", "../gone.jpg"]
    lines = [{"text": "a", "img": name} for name in (*names, "http://localhost/a.jpg", "seal.jpg")]
    columns = Columns(None, None, job, confined=True, fetches=True)
    *outside, url, good = open_form(write(job / "in.jsonl", *lines), columns).rows()
    assert all("outside" in row.error and not row.request for row in outside)
    assert (url.request.image, good.request.image) == (None, job / "seal.jpg")
    link, seal, wax = (form := open_form(job, columns)).rows()
    assert "outside" in link.error and "outside" in wax.error and "secret" not in str(wax)
    write_form(form, {seal.line: Outcome({"translation": "b"})}, cases / "out", "de")
    assert contents(cases / "out") == {"link.txt": b"", "seal.txt": b"b\n", "wax.txt": b""}
