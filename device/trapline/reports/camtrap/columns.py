"""The tables of Camtrap DP 1.0. A file has every column, in this order, filled or not."""

VERSION = "1.0.2"
_HOME = f"https://raw.githubusercontent.com/tdwg/camtrap-dp/{VERSION}"
PROFILE = f"{_HOME}/camtrap-dp-profile.json"

_HEADERS = {
    "deployments": """
        deploymentID locationID locationName latitude longitude coordinateUncertainty
        deploymentStart deploymentEnd setupBy cameraID cameraModel cameraDelay cameraHeight
        cameraDepth cameraTilt cameraHeading detectionDistance timestampIssues baitUse featureType
        habitat deploymentGroups deploymentTags deploymentComments""",
    "media": """
        mediaID deploymentID captureMethod timestamp filePath filePublic fileName fileMediatype
        exifData favorite mediaComments""",
    "observations": """
        observationID deploymentID mediaID eventID eventStart eventEnd observationLevel
        observationType cameraSetupType scientificName count lifeStage sex behavior individualID
        individualPositionRadius individualPositionAngle individualSpeed bboxX bboxY bboxWidth
        bboxHeight classificationMethod classifiedBy classificationTimestamp
        classificationProbability observationTags observationComments""",
}
COLUMNS = {table: header.split() for table, header in _HEADERS.items()}


def schema_of(table: str) -> str:
    return f"{_HOME}/{table}-table-schema.json"
