#include "common/operand.h"

#define FIELD(name) #name, offsetof(crk_batch, name), sizeof *((crk_batch *)NULL)->name

const crk_operand crk_operands[CRK_BATCH_OPERANDS] = {
    [CRK_OPERAND_INPUT] = {FIELD(input), CRK_READ, CRK_OPERAND_INPUT, false},
    [CRK_OPERAND_OUTPUT] = {FIELD(output), CRK_WRITTEN, CRK_OPERAND_INPUT, false},
    [CRK_OPERAND_FILL_VALUES] = {FIELD(fill_values), CRK_READ, CRK_OPERAND_FILL_VALUES, false},
    [CRK_OPERAND_FILL_IMAGES] = {FIELD(fill_images), CRK_READ, CRK_OPERAND_FILL_IMAGES, false},
    [CRK_OPERAND_BACKGROUND_VALUES] = {FIELD(background_values), CRK_WRITTEN,
                                       CRK_OPERAND_FILL_VALUES, true},
    [CRK_OPERAND_KEYS] = {FIELD(keys), CRK_READ, CRK_OPERAND_KEYS, true},
    [CRK_OPERAND_SPECTRA] = {FIELD(spectra), CRK_WRITTEN, CRK_OPERAND_SPECTRA, true},
    [CRK_OPERAND_PARTNERS] = {FIELD(partners), CRK_READ, CRK_OPERAND_PARTNERS, false},
    [CRK_OPERAND_CURVES] = {FIELD(curves), CRK_WRITTEN, CRK_OPERAND_CURVES, false},
    [CRK_OPERAND_FLOAT16_INPUT] = {FIELD(float16_input), CRK_READ, CRK_OPERAND_FLOAT16_INPUT,
                                   false},
    [CRK_OPERAND_FLOAT16_OUTPUT] = {FIELD(float16_output), CRK_WRITTEN, CRK_OPERAND_FLOAT16_INPUT,
                                    false},
};
