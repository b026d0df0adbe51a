# The other rules that compute cases inherit from this one, and differ in the batches they take.
rule generate_graphs:
    input:
        receipts=study.input_receipts,
    output:
        receipt=touch(RECEIPT),
    log:
        RUN + "/logs/{batch}.log",
    wildcard_constraints:
        batch=r"graphs-\d+",
    params:
        summary=lambda wildcards: study.batch(wildcards).summary,
    threads: lambda wildcards: study.batch(wildcards).threads
    resources:
        mem_mb=lambda wildcards: study.batch(wildcards).mem_mb,
        runtime=lambda wildcards: study.batch(wildcards).runtime,
    message:
        "{rule} ({wildcards.batch}): {params.summary}"
    shell:
        "{PYTHON:q} {SCRIPTS:q}/compute_cases.py {wildcards.run} {threads} {wildcards.batch} 2> {log}"
