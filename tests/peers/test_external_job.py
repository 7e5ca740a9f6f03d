"""RELION's pipeliner runs the tool as an External job, and its own jobs go on from the output."""

import os
import re

import numpy as np
import pytest
from project import EVEN_STACK, assert_agree, star_block

# RELION 3.1's numbers for types of jobs, for how one ended, and for types of nodes.
POSTPROCESS, EXTERNAL = 15, 99
SUCCEEDED, FAILED = 2, 3
PARTICLES, MAP, MASK = 3, 6, 7


@pytest.fixture(autouse=True)
def pipeline(project):
    text = "data_pipeline_general\n_rlnPipeLineJobCounter 1\n"
    (project.folder / "default_pipeline.star").write_text(text)


def pipeline_rows(project, block):
    text = (project.folder / "default_pipeline.star").read_text()
    body = text.split(f"data_pipeline_{block}")[1].split("data_")[0]
    return [line.split() for line in body.splitlines() if re.match(r"\s*[\w.]+/", line)]


def schedule(project, kind, **options):
    """Adds a job to the pipeline, and returns its folder."""
    values = {
        "JobOptionVariable": list(options),
        "JobOptionValue": [f'"{value}"' for value in options.values()],
    }
    text = f"data_job\n_rlnJobType {kind}\n_rlnJobIsContinue 0\n\n"
    (project.folder / "job.star").write_text(text + star_block("joboptions_values", values))
    project.relion("pipeliner --addJobFromStar job.star")
    return pipeline_rows(project, "processes")[-1][0]


def run(project, job):
    """Returns how the pipeliner saw the job end."""
    printed = project.relion(f"pipeliner --RunJobs {job} --schedule s --sec_wait_after 0")
    assert "WARNING" not in printed
    return next(int(row[3]) for row in pipeline_rows(project, "processes") if row[0] == job)


def external(project, command, parameters, **inputs):
    for number, (label, value) in enumerate(parameters.items(), 1):
        inputs |= {f"param{number}_label": label, f"param{number}_value": value}
    executable = f"{os.environ['CRYOKERN_TOOL']} relion-job {command}"
    return schedule(project, EXTERNAL, fn_exe=executable, nr_threads=2, **inputs)


def nodes_of(project, job):
    rows = pipeline_rows(project, "nodes")
    return {name.removeprefix(job): int(kind) for name, kind in rows if name.startswith(job)}


def write_particles(project, count):
    stack = project.take(EVEN_STACK, count)
    columns = {
        "ImageName": [f"{number}@{stack}" for number in range(1, count + 1)],
        "AngleRot": np.linspace(0, 300, count),
        "AngleTilt": np.linspace(10, 170, count),
        "AnglePsi": [0] * count,
    }
    optics = {"ImagePixelSize": 2, "ImageSize": 64, "ImageDimensionality": 2}
    project.write_star("in.star", optics, "particles", columns)


def test_particles_become_a_node_that_relion_reads(project):
    write_particles(project, 8)
    parameters = {"resize": 32, "normalize": "", "bg_diameter": "24px", "invert": "No"}
    job = external(project, "", parameters, in_part="in.star")
    assert run(project, job) == SUCCEEDED
    assert nodes_of(project, job) == {"particles.star": PARTICLES}
    assert (project.folder / f".Nodes/{PARTICLES}/{job}particles.star").exists()
    project.relion(f"stack_create --i {job}particles.star --o read")
    assert_agree(project.read("read.mrcs"), project.preprocess("--scale 32 --norm --bg_radius 12"))


def test_selected_and_rejected_particles_become_nodes(project):
    write_particles(project, 20)
    images = project.read("in.mrcs")
    images[6, 3, 3] = 100
    project.write("in.mrcs", images, 2)
    job = external(project, "select", {"max_z": 6}, in_part="in.star")
    assert run(project, job) == SUCCEEDED
    assert nodes_of(project, job) == {"particles.star": PARTICLES, "rejected.star": PARTICLES}
    for table, expected in ("particles", np.delete(images, 6, 0)), ("rejected", images[6]):
        project.relion(f"stack_create --i {job}{table}.star --o {table}")
        assert_agree(project.read(f"{table}.mrcs"), expected)


def test_a_wrong_parameter_fails_the_job(project):
    write_particles(project, 2)
    job = external(project, "", {"lowpas": 8}, in_part="in.star")
    project.run(
        "sh", "-c", f"relion_pipeliner --RunJobs {job} --schedule s --sec_wait_after 0 || :"
    )
    project.relion("pipeliner --check_job_completion")
    assert int(pipeline_rows(project, "processes")[0][3]) == FAILED
    assert "did you mean --lowpass?" in (project.folder / job / "run.err").read_text()
    assert nodes_of(project, job) == {}


def test_maps_and_masks_feed_relions_own_jobs(project):
    halves = [f"run_half{half}_class001_unfil.mrc" for half in (1, 2)]
    for seed, name in enumerate(halves):
        project.cryokern(f"simulate {name} --volume --box 48 --bfactor 60 --seed {seed}")
    smooth = external(project, "", {"lowpass": 15}, in_3dref=halves[0])
    assert run(project, smooth) == SUCCEEDED
    assert nodes_of(project, smooth) == {"map.mrc": MAP}
    masking = external(project, "make-mask", {"threshold": "auto"}, in_3dref=f"{smooth}map.mrc")
    assert run(project, masking) == SUCCEEDED
    assert nodes_of(project, masking) == {"mask.mrc": MASK}

    mask = f"{masking}mask.mrc"
    ours = external(project, "postprocess", {}, in_3dref=halves[0], in_mask=mask)
    theirs = schedule(
        project, POSTPROCESS, fn_in=halves[0], fn_mask=mask, angpix=2, do_auto_bfac="No"
    )
    assert run(project, ours) == run(project, theirs) == SUCCEEDED
    expected = nodes_of(project, theirs)
    del expected["logfile.pdf"]
    assert nodes_of(project, ours) == expected
