"""Made-up DICOM files, and a PACS export of them."""

import io

import numpy as np
import openpyxl
import pydicom
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.encaps import encapsulate
from tiny import scan

NAME = "Plantedname"


def item(**tags):
    dataset = Dataset()
    dataset.update(tags)
    return dataset


def dicom(pixels=None, *, syntax=uid.ExplicitVRLittleEndian, compress=None, **tags):
    """`pixels` is (rows, columns), or has frames before or three samples after."""
    dataset = item(SOPClassUID=uid.SecondaryCaptureImageStorage, SOPInstanceUID=uid.generate_uid(), Modality="OT")
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = syntax
    if pixels is not None:
        colour = pixels.shape[-1] == 3
        shape = pixels.shape[: pixels.ndim - colour]
        dataset.Rows, dataset.Columns = shape[-2:]
        dataset.update({"NumberOfFrames": shape[0]} if len(shape) == 3 else {})
        dataset.update({"PlanarConfiguration": 0} if colour else {})
        dataset.SamplesPerPixel, dataset.PhotometricInterpretation = (3, "RGB") if colour else (1, "MONOCHROME2")
        dataset.BitsAllocated = dataset.BitsStored = 8 * pixels.itemsize
        dataset.HighBit = tags.get("BitsStored", dataset.BitsStored) - 1
        dataset.PixelRepresentation = int(pixels.dtype.kind == "i")
        ordered = pixels.astype(pixels.dtype.newbyteorder("<" if syntax.is_little_endian else ">"))
        data = encapsulate([bytes(compress(pixels))]) if compress else ordered.tobytes()
        dataset.add_new("PixelData", "OB" if compress or pixels.itemsize == 1 else "OW", data)
    dataset.update(tags)
    pydicom.dcmwrite(file := io.BytesIO(), dataset, enforce_file_format=True)
    return file.getvalue()


def put(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def write_series(folder, slices, *, prefix="IM", **tags):
    """Axial CT from the feet up, in files whose names and instance numbers are in other orders."""
    shared = {"SOPClassUID": uid.CTImageStorage, "Modality": "CT", "SeriesInstanceUID": uid.generate_uid()}
    shared |= {"RescaleSlope": 1, "RescaleIntercept": -1024, "ImageOrientationPatient": [1, 0, 0, 0, 1, 0]}
    draw = np.random.default_rng(len(slices))
    for z, name, number in zip(range(len(slices)), *(draw.permutation(len(slices)) for _ in "ab"), strict=True):
        place = {"ImagePositionPatient": [0, 0, 2.5 * z - 6], "InstanceNumber": int(number)}
        put(folder / f"{prefix}{name}", dicom((slices[z] + 1024).astype(np.uint16), **shared | place | tags))


def write_export(root, patients=40, description=f"Low dose chest {NAME}"):
    """Each has a CT series, a localizer, a dose screen and a report. Only a sick one's middle slice shows a lesion."""
    book = openpyxl.Workbook()
    for row in ([f"Audit by Dr {NAME}"], [], ["Name", "Hospital no", "Accession", "Diagnosis"]):
        book.active.append(row)
    for number in range(patients):
        sick, folder = number % 2, root / "export" / f"{NAME}_{number}" / "study"
        who = {"PatientName": f"{NAME}^{number}", "PatientID": f"00{7700 + number}", "InstitutionName": NAME}
        who |= {"AccessionNumber": f"ACC{number}", "StudyInstanceUID": uid.generate_uid()}
        slices = np.stack([scan([number, z]).astype(int) // 2 - 100 for z in range(5)])
        slices[2, 24:72, 24:72] += 200 * sick
        window = {"WindowCenter": 40, "WindowWidth": 400} if number % 4 else {"WindowCenter": -600, "WindowWidth": 1500}
        write_series(folder / "2", slices, SeriesDescription=description, **who, **window)
        write_series(folder / "1", slices[:2], ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"], **who)
        put(folder / "999" / "IM0", dicom(scan(0), Modality="CT", SeriesDescription="Dose Report", **who))
        put(folder / "SR" / "IM0", dicom(SOPClassUID=uid.BasicTextSRStorage, Modality="SR", **who))
        book.active.append([who["PatientName"], who["PatientID"], who["AccessionNumber"], ["well", "sick"][sick]])
    put(root / "export" / "DICOMDIR", b"an index")
    book.save(root / "labels.xlsx")
    return root / "export", root / "labels.xlsx"
