"""Recordings' files, written as the tools write them."""

import io
import math
import zipfile

import numpy as np
from scipy.io import savemat

NAN = math.nan


def assert_holds(recording, expected):
    """`expected` has the values by heading, in order."""
    assert [each.heading for each in recording.columns] == list(expected)
    for each, values in zip(recording.columns, expected.values(), strict=True):
        np.testing.assert_allclose(each.values, values, rtol=1e-14, atol=1e-12, err_msg=each.name)


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def xlsx(sheets):
    import openpyxl

    book = openpyxl.Workbook(write_only=True)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def xls(sheets):
    import xlwt

    book = xlwt.Workbook()
    for name, rows in sheets.items():
        sheet = book.add_sheet(name)
        for down, row in enumerate(rows):
            for across, cell in enumerate(row):
                style = xlwt.easyxf(
                    num_format_str="hh:mm:ss.000" if hasattr(cell, "hour") else "general"
                )
                sheet.write(down, across, cell, style)
    book.save(file := io.BytesIO())
    return file.getvalue()


def trk(tracks, axes, *, delta_t=40, unit="m", frame_times=(), **clip):
    """`tracks` has pixels by name and frame; `axes` has (xorigin, yorigin, degrees, scale) by key frame."""

    def listed(name, content):
        return f'<property name="{name}" type="string">{content}</property>'

    def made(kind, **values):
        inside = "".join(listed(*each) for each in values.items())
        return f'<object class="org.opensourcephysics.{kind}">{inside}</object>'

    def by_frame(names, frames):
        return "".join(
            listed(f"[{frame}]", made("FrameData", **dict(zip(names, each, strict=True))))
            for frame, each in frames.items()
        )

    if frame_times:
        times = listed("array", "{" + ",".join(map(str, frame_times)) + "}")
        clip["video"] = made("media.xuggle.XuggleVideo", start_times=times)
    keys = by_frame(
        ("xorigin", "yorigin", "angle", "xscale", "yscale"),
        {n: (*a, a[-1]) for n, a in axes.items()},
    )
    items = [
        made("cabrillo.tracker.TapeMeasure", name="stick", framedata=by_frame(["x1"], {0: [5]}))
    ]
    for name, marks in tracks.items():
        items.append(made("cabrillo.tracker.PointMass", name=name, framedata=by_frame("xy", marks)))
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + made(
        "cabrillo.tracker.TrackerPanel",
        videoclip=made("media.core.VideoClip", **clip),
        clipcontrol=made("media.core.StepperClipControl", delta_t=delta_t),
        coords=made("media.core.ImageCoordSystem", framedata=keys),
        length_unit=unit,
        tracks="".join(listed("item", each) for each in items),
    )


def ods(rows, extra=""):
    """One sheet, as LibreOffice pads it. `extra` is more rows, as XML."""

    def cell(value):
        if value is None:
            return "<table:table-cell/>"
        kind = '"string"' if isinstance(value, str) else f'"float" office:value="{value}"'
        return f"<table:table-cell office:value-type={kind}><text:p>{value}</text:p></table:table-cell>"

    padding = '<table:table-cell table:number-columns-repeated="16000"/>'
    body = (
        "".join(
            f"<table:table-row>{''.join(map(cell, row))}{padding}</table:table-row>" for row in rows
        )
        + extra
    )
    body += f'<table:table-row table:number-rows-repeated="1048000">{padding}</table:table-row>'
    spaces = " ".join(
        f'xmlns:{each}="urn:oasis:names:tc:opendocument:xmlns:{each}:1.0"'
        for each in ("office", "table", "text")
    )
    sheet = (
        f'<office:spreadsheet><table:table table:name="a">{body}</table:table></office:spreadsheet>'
    )
    content = f"<office:document-content {spaces}><office:body>{sheet}</office:body></office:document-content>"
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest/>",
            "content.xml": content,
        }
    )


def mat(variables):
    savemat(file := io.BytesIO(), variables, do_compression=True)
    return file.getvalue()
