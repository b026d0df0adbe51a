# The study is put together inside the run's folder, and moved into results/ only when whole.
rule gather_tables:
    input:
        receipts=study.case_receipts,
    output:
        receipt=touch(RUN + "/receipts/tables"),
    log:
        RUN + "/logs/tables.log",
    resources:
        mem_mb=study.report_mem_mb,
        runtime=study.report_runtime,
    message:
        "{rule}: verdicts and tidy tables from the stored cases"
    shell:
        "{PYTHON:q} {SCRIPTS:q}/gather_tables.py {wildcards.run} {threads} 2> {log}"


rule draw_figures:
    input:
        tables=rules.gather_tables.output.receipt,
    output:
        receipt=touch(RUN + "/receipts/figures-{share}"),
    log:
        RUN + "/logs/figures-{share}.log",
    resources:
        mem_mb=study.report_mem_mb,
        runtime=study.report_runtime,
    message:
        "{rule}: share {wildcards.share} of the figures, as SVG and PDF"
    shell:
        "{PYTHON:q} {SCRIPTS:q}/draw_figures.py {wildcards.run} {threads} {wildcards.share} {FIGURE_JOBS} 2> {log}"


rule write_report:
    input:
        figures=study.figure_receipts,
    output:
        receipt=touch(RUN + "/receipts/report"),
    log:
        RUN + "/logs/report.log",
    resources:
        mem_mb=study.report_mem_mb,
        runtime=study.report_runtime,
    message:
        "{rule}: report.html, and the study's folder in results/"
    shell:
        "{PYTHON:q} {SCRIPTS:q}/write_report.py {wildcards.run} {threads} 2> {log}"
