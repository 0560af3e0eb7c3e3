# The findings that are sought where a modality is given and no concepts are.
# `paper` holds those of KEEP's Appendix A. No clinician has reviewed those under `model-labelled`.

chest X-ray:
  paper: [pleural effusion, infiltration, consolidation, atelectasis, pneumonia, edema]
  model-labelled: [enlarged heart, ground-glass opacity, lung nodule, pneumothorax]

brain MRI:
  paper: [edema, calcifications, infiltration]
  model-labelled: [ring enhancement, necrosis, midline shift, dural tail, sellar mass]

dermoscopy:
  paper:
    - pigment network
    - dots and globules
    - pigmentation
    - streaks
    - regression structures
    - blue-whitish veil
    - vascular structures
  model-labelled: [asymmetry, irregular border]
