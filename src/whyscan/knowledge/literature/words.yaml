# Model-labelled lists, by which a phrase is judged to be a finding that an image can show.

# A phrase with one of these is part of a sentence, not a name.
prose: >
  i i'm you we they it he she this that these those there here which who what when where how why if because as
  is are was were be been being am has have had do does did can can't cannot could may might must shall should will would
  no not none nothing without yes sure sorry okay ok certainly please thanks hello however also etc some cases your my our

# One of these makes it a symptom, a cause, a test, a treatment or a diagnosis.
unseen: >
  symptom fever cough pain ache headache nausea vomiting fatigue weakness dizziness chills sweating dyspnea breath
  breathing wheezing sputum phlegm seizure confusion memory vision blindness hearing speech appetite weight itching
  numbness paralysis deficit dysfunction impairment insufficiency deficiency failure death mortality survival prognosis
  hormone hormonal pressure hypertension hypoxia oxygen sepsis infection bacteria bacterial virus viral fungal gene genetic
  mutation risk history smoking age pregnancy diagnosis differential disease disorder syndrome cancer stroke pneumonia
  test testing exam examination biopsy culture count laboratory treatment therapy chemotherapy radiotherapy surgery
  surgical resection drug medication medicine antibiotic vaccine doctor physician radiologist hospital patient
  child infant boy girl man woman male female adult year
  weighted sequence protocol inflammation damage

# These end like a diagnosis or an adjective, and are things to see.
seen: >
  necrosis fibrosis stenosis sclerosis thrombosis kyphosis lordosis scoliosis hyperostosis keratosis hyperkeratosis
  atelectasis bronchiectasis hematoma haematoma granuloma lymphadenopathy adenopathy pneumatosis stroma mitosis
  signal scar canal collar bleed spread

# These say nothing alone.
vague: >
  image imaging picture photo photograph scan view slice section figure arrow mri ct xray ultrasound contrast signal
  finding feature sign pattern appearance abnormal abnormality change area region structure tissue lesion tumor neoplasm
  disease case class type grade size shape location number level presence present evidence normal visible visual seen show
  left right upper lower anterior posterior lateral medial central bilateral unilateral axial coronal sagittal adjacent
  surrounding large small mild moderate severe acute chronic high low increased decreased focal diffuse multiple other
  benign malignant primary secondary common typical possible various example list answer text result study condition
  prominence involvement cloudy patchy hazy solid

# A finding is the same without these.
filling: change appearance pattern feature finding like minor

# One of these makes a sentence the description of an image.
picturing: >
  show shown reveal demonstrate depict appear appearance seen visible image picture photo scan view
  radiologic radiology mri ct xray ultrasound mammogram dermoscopy oct fundus histology endoscopy

anatomy: >
  body head neck skull brain cerebrum cerebellum cerebellar brainstem stem cortex lobe frontal parietal temporal occipital
  white gray grey matter ventricle meninges dura thalamus hypothalamus pituitary gland stalk sella turcica optic chiasm
  nerve sinus cavernous chest lung pulmonary field pleura pleural airway trachea bronchus bronchi hilum mediastinum heart
  aorta artery vein vessel blood diaphragm rib bone spine cord joint muscle abdomen liver spleen kidney pancreas stomach
  bowel colon bladder breast skin eye retina lymph node wall cell

# A class named with these alone has no findings of its own.
normal: normal healthy control negative unremarkable none other absent background
