claim: Cropping keeps the selected region
plan:
  - id: source
    exec: {run: python3 pictures.py blank photo.png, files: [photo.png]}
  - id: crop
    exec: {run: python3 pictures.py crop photo.png cropped.png 8 4 16 12}
obligations:
  - id: size
    expect:
      - {observe: crop.json, equals: {width: 16, height: 12}}
  - id: exact
    statement: The cropped image is the selected region, pixel for pixel
    measure:
      that: same_pixels
      of: crop.files["cropped.png"]
      to:
        observe: source.files["photo.png"]
        region: {x: 8, y: 4, width: 16, height: 12}
