/* The lab's fabric files. */
#include "file/model.h"
#include "input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct mistake mistake = {0};
    struct model *model = model_load(data, size, &mistake);

    if (model)
        model_free(model);
    else
        REQUIRE(mistake.cause[0] && mistake.line <= size + 1);
    return 0;
}
