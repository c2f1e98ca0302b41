site_name: qml
strict: true
use_directory_urls: false  # so that the site opens from a folder, without a server
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs
  highlightjs: false  # it would be loaded from the network

markdown_extensions:
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      custom_templates: docs/templates
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            # Some entries describe several parameters at once, or the keys of **options.
            docstring_options: {warn_unknown_params: false, warn_missing_types: false}
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false

nav:
  - index.md
  - Begin: [tutorial.md, case_study.md, pitfalls.md, from_r.md]
  - Run the whole job: [input.md, cleaning.md, report.md, findings.md]
  - Improve a Q-matrix: [revision.md, forest.md, wording.md, attributes.md]
  - Fit and diagnose: [models.md, degrees.md, partial_credit.md, other_models.md, fit.md, diagnosis.md, missing.md, banks.md]
  - Compare persons: [groups.md, growth.md, practice.md]
  - Study methods: [simulation.md, studies.md, training.md]
  - Look up: [api.md, limits.md]
  - Validation:
      - validation/index.md
      - validation/revision.md
      - validation/wording.md
      - validation/attributes.md
      - validation/models.md
      - validation/degrees.md
      - validation/partial_credit.md
      - validation/fit.md
      - validation/diagnosis.md
      - validation/findings.md
      - validation/missing.md
      - validation/groups.md
      - validation/practice.md
      - validation/speed.md
