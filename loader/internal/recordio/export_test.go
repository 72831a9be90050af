package recordio

const MaxOtherFiles = maxOtherFiles
