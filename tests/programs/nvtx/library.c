/* A library with a copy of NVTX of its own, and a tool that a user might have set. */
#include <nvtx3/nvToolsExt.h>

int push_and_pop(void) {
    nvtxDomainHandle_t domain = nvtxDomainCreateA("shared");
    const nvtxEventAttributes_t event = {.version = NVTX_VERSION,
                                         .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                         .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                         .message.ascii = "in the library"};
    nvtxDomainRangePushEx(domain, &event);
    return nvtxDomainRangePop(domain);
}

static int push(const char *name) {
    (void)name;
    return 42;
}

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_export_table) {
    const NvtxExportTableCallbacks *callbacks = get_export_table(NVTX_ETID_CALLBACKS);
    NvtxFunctionTable table;
    callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &table, NULL);
    *table[NVTX_CBID_CORE_RangePushA] = (NvtxFunctionPointer)push;
    return 1;
}
