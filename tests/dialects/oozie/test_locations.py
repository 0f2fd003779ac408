import pytest

import stampmill
from stampmill import limits

EVENT = '<input-events><data-in name="i" dataset="d"><instance>${coord:current(0)}</instance></data-in></input-events>'


def including(app, path, folder=""):
    """Writes a job into `folder` whose application is /apps/demo, and gives the path of its properties."""
    app.coordinator(body=f"<datasets><include>{path}</include></datasets>{EVENT}")
    for name in ("job.properties", "coordinator.xml"):
        text = (app.folder / name).read_text()
        (app.folder / name).unlink()
        app.write(f"{folder}{name}", text)
    return app.folder / folder / "job.properties"


def write_datasets(app, *names):
    for name in names:
        app.write(name, f"<datasets>{app.dataset(uri=name)}</datasets>")


def taken(job, **options):
    return stampmill.load_job(job, **options).plan()["in.i"][0].as_py()


@pytest.mark.parametrize(
    ("path", "files"),
    [
        ("hdfs://nn/x/lib/datasets.xml", ["lib/datasets.xml"]),
        ("/x/lib/datasets.xml", ["x/lib/datasets.xml", "a/b/lib/datasets.xml"]),
        ("/x/lib/datasets.xml", ["a/b/lib/datasets.xml", "a/lib/datasets.xml"]),
        ("/x/lib/datasets.xml", ["a/b/src/lib/datasets.xml"]),
        ("/apps/demo/datasets.xml", ["a/b/datasets.xml", "a/datasets.xml"]),
        ("/apps/demo/datasets.xml", ["a/b/conf/datasets.xml"]),
    ],
)
def test_the_longest_ending_wins_and_then_the_nearest_folder(app, path, files):
    (app.folder / ".git").mkdir()
    write_datasets(app, *files)
    assert taken(including(app, path, "a/b/")) == files[0]


@pytest.mark.parametrize(
    ("path", "file"),
    [
        ("/apps/billing/datasets.xml", "a/datasets.xml"),
        ("/apps/demo/lib/datasets.xml", "a/datasets.xml"),
        ("/apps/demo/datasets.xml", "datasets.xml"),
        ("/apps/demo/datasets.xml", "a/billing/datasets.xml"),
    ],
)
@pytest.mark.parametrize("entry", ["job.properties", "coordinator.xml"])
def test_another_applications_file_is_not_taken(app, path, file, entry):
    (app.folder / ".git").mkdir()
    write_datasets(app, file)
    app.write("a/billing/job.properties", "")
    with pytest.raises(stampmill.TemplateError, match=f"matches the end of '{path}'"):
        taken(including(app, path, "a/").with_name(entry))


def test_the_search_ends_at_the_repository_or_the_working_folder(app, monkeypatch):
    write_datasets(app, "lib/datasets.xml")
    job = including(app, "/lib/datasets.xml", "a/b/")
    monkeypatch.chdir(app.folder / "a")
    with pytest.raises(stampmill.TemplateError, match="--app"):
        taken(job)
    monkeypatch.chdir(app.folder)
    assert taken("a/b/job.properties") == "lib/datasets.xml"
    (app.folder / "a/.git").mkdir()
    with pytest.raises(stampmill.TemplateError, match="--app"):
        taken(job)
    assert taken(job, app=app.folder) == "lib/datasets.xml"


def test_two_matches_of_equal_rank_are_refused(app, monkeypatch):
    write_datasets(app, "dev/lib/datasets.xml", "prod/lib/datasets.xml")
    (app.folder / "loop").symlink_to("loop")
    job = including(app, "/lib/datasets.xml")
    with pytest.raises(stampmill.TemplateError, match=r"matches both .*dev.* and .*prod"):
        taken(job)
    assert taken(job, app=app.folder / "prod") == "prod/lib/datasets.xml"
    monkeypatch.setattr(limits, "SUBFOLDERS", 1)
    with pytest.raises(stampmill.TemplateError, match="no file"):
        taken(job)


@pytest.mark.parametrize(
    ("path", "file"),
    [("/apps/billing/conf/datasets.xml", "conf/datasets.xml"), ("/old/demo/datasets.xml", "datasets.xml")],
)
def test_the_applications_own_file_does_not_stand_for_a_neighbours(app, path, file):
    (app.folder / ".git").mkdir()
    write_datasets(app, f"apps/demo/{file}")
    job = including(app, path, "apps/demo/")
    with pytest.raises(stampmill.TemplateError, match=f"matches the end of '{path}'"):
        taken(job)
    assert taken(job, app=app.folder / ("apps/demo" if "conf" in file else "apps")) == f"apps/demo/{file}"


def test_the_folders_above_the_application_may_have_other_names(app):
    (app.folder / ".git").mkdir()
    write_datasets(app, "demo/conf/datasets.xml")
    assert taken(including(app, "/etl/demo/conf/datasets.xml", "demo/")) == "demo/conf/datasets.xml"


@pytest.mark.parametrize("entry", ["job.properties", "coordinator.xml"])
@pytest.mark.parametrize("copy", ["apps/demo_v2", "apps_old/demo", "edited"])
def test_a_renamed_copy_reads_its_own_files(app, copy, entry):
    (app.folder / ".git").mkdir()
    for folder in ("apps/demo", copy):
        write_datasets(app, f"{folder}/datasets.xml")
        app.write(f"{folder}/workflow.xml", '<workflow-app name="flow"/>')
        job = including(app, "/apps/demo/datasets.xml", f"{folder}/").with_name(entry)
    with pytest.warns(UserWarning, match="is taken for a copy of"):
        assert taken(job) == f"{copy}/datasets.xml"
    assert taken(job, app=app.folder) == taken(app.folder / "apps/demo" / entry) == "apps/demo/datasets.xml"


def test_a_neighbour_with_files_of_the_same_names_is_no_copy(app):
    (app.folder / ".git").mkdir()
    for folder in ("billing", "demo"):
        write_datasets(app, f"{folder}/datasets.xml")
        job = including(app, "/apps/billing/datasets.xml", f"{folder}/")
    assert taken(job) == "billing/datasets.xml"


def test_a_folder_is_its_only_job(app):
    write_datasets(app, "datasets.xml")
    including(app, "/apps/demo/datasets.xml").rename(app.folder / "coordinator.properties")
    assert taken(app.folder) == "datasets.xml"
    app.write("bundle.properties", "")
    with pytest.raises(stampmill.TemplateError, match=r"give bundle\.properties or coordinator\.properties"):
        taken(app.folder)


def test_a_missing_sub_workflow_is_not_taken_for_its_caller(app):
    call = "<sub-workflow><app-path>/apps/billing/wf</app-path></sub-workflow>"
    app.write("wf/workflow.xml", f'<workflow-app name="flow"><action name="bill">{call}</action></workflow-app>')
    app.write("job.properties", "oozie.wf.application.path=/apps/shop/wf")
    with pytest.warns(UserWarning, match="'bill' was not opened: no file matches"):
        assert app.runs() == [{"wf.bill.app-path": "/apps/billing/wf"}]


@pytest.mark.parametrize("folder", [".", "edited"])
@pytest.mark.parametrize(("path", "file"), [("/apps/nightly/", "workflow.xml"), ("/apps/nightly/w.xml", "w.xml")])
def test_app_may_be_the_folder_of_the_workflow_itself(app, folder, path, file):
    job = app.write("job.properties", "oozie.coord.application.path=/apps/coord")
    app.write(
        "coordinator.xml",
        '<coordinator-app name="c" frequency="1440" start="2024-01-01T00:00Z" end="2024-01-02T00:00Z" timezone="UTC">'
        f"<action><workflow><app-path>{path}</app-path></workflow></action></coordinator-app>",
    )
    app.write(
        f"{folder}/{file}",
        '<workflow-app name="w"><start to="a"/><action name="a"><fs><mkdir path="/made"/></fs>'
        '<ok to="e"/><error to="e"/></action><end name="e"/></workflow-app>',
    )
    with pytest.raises(stampmill.TemplateError, match="the workflow's own folder"):
        stampmill.load_job(job, workflow=True)
    assert "/made" in stampmill.load_job(job, workflow=True, app=app.folder / folder).plan().to_pylist()[0].values()
