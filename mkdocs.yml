site_name: cudapy
site_description: Compiles plain Python functions to fast, checked CUDA kernels
site_dir: build/site

theme:
  name: readthedocs
  highlightjs: false # It would come from another host. Pygments colours the code instead.
  navigation_depth: 2
extra_css: [site.css]

plugins: [search]
hooks:
  - scripts/manual/api_page.py
  - scripts/manual/outside_pages.py
markdown_extensions:
  - codehilite: { guess_lang: false }
  - toc: { permalink: true }

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
not_in_nav: |
  /examples/
  /LICENSE.md

nav:
  - Home: index.md
  - Guide:
      - guide/first-kernel.md
      - guide/images.md
      - guide/sums.md
      - guide/particles.md
      - guide/speed.md
      - guide/mistakes.md
      - guide/gradients.md
      - guide/cpp.md
      - examples/README.md
  - Reference:
      - reference/api.md
      - reference/kernels.md
      - reference/language.md
      - reference/small-arrays.md
      - reference/arrays.md
      - reference/array-programs.md
      - reference/primitives.md
      - reference/debugging.md
      - reference/gradients.md
      - reference/interop.md
      - reference/runtime.md
      - reference/command.md
      - reference/numba.md
      - reference/pycuda.md
      - CHANGELOG.md
  - Performance:
      - performance.md
      - performance/expert.md
      - performance/tuning.md
      - performance/kernels.md
      - performance/arrays.md
      - performance/gradients.md
      - performance/applications.md
      - performance/overheads.md
      - performance/debugging.md
      - performance/measuring.md
  - Internals:
      - internals/architecture.md
      - internals/optimiser.md
      - internals/generated-code.md
      - internals/building.md
