-- Two processes, which use the same correlation id and each call their own GPU 0.
CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value TEXT);
INSERT INTO StringIds VALUES (1, 'cudaLaunchKernel_v7000'), (2, 'add(float *)'), (3, 'cuMemcpyDtoH_v2'), (4, 'known');
CREATE TABLE TARGET_INFO_SESSION_START_TIME (utcEpochNs INTEGER);
INSERT INTO TARGET_INFO_SESSION_START_TIME VALUES (1700000000000000001);
CREATE TABLE TARGET_INFO_GPU (id INTEGER, name TEXT, busLocation TEXT);
INSERT INTO TARGET_INFO_GPU VALUES (0, 'First', '0000:3B:00.0'), (1, 'Second', '0000:5E:00.0');
CREATE TABLE TARGET_INFO_CUDA_DEVICE (gpuId INTEGER, cudaId INTEGER, pid INTEGER);
INSERT INTO TARGET_INFO_CUDA_DEVICE VALUES (0, 0, 10), (1, 0, 20);
CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (start, end, globalTid, correlationId, nameId, returnValue);
INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES
    (110, 120, 1 << 48 | 20 << 24 | 21, 5, 1, 0),
    (100, 120, 1 << 48 | 10 << 24 | 11, 5, 1, 0),
    (300, 400, 1 << 48 | 10 << 24 | 11, 6, 3, 0),
    (500, 501, 1 << 48 | 10 << 24 | 11, 7, 3, 1);
CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start, end, deviceId, streamId, correlationId, globalPid, demangledName);
INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES
    (130, 201, 0, 7, 5, 1 << 48 | 10 << 24, 2),
    (140, 203, 0, 7, 5, 1 << 48 | 20 << 24, 2);
CREATE TABLE CUPTI_ACTIVITY_KIND_MEMCPY (start, end, deviceId, streamId, correlationId, globalPid, bytes, copyKind, srcKind, dstKind);
INSERT INTO CUPTI_ACTIVITY_KIND_MEMCPY VALUES (310, 390, 0, 7, 6, 1 << 48 | 10 << 24, 5000000000, 2, 2, 1);
CREATE TABLE NVTX_EVENTS (start, end, eventType, text, textId, globalTid, domainId);
INSERT INTO NVTX_EVENTS VALUES
    (-100, NULL, 75, 'NCCL', NULL, 1 << 48 | 10 << 24 | 11, 1),
    (-100, 600, 59, NULL, 4, 1 << 48 | 10 << 24 | 11, 1),
    (90, 125, 59, 'aten::add, seq = 3, op_id = 9', NULL, 1 << 48 | 10 << 24 | 11, 0),
    (95, NULL, 60, 'open', NULL, 1 << 48 | 10 << 24 | 11, 0),
    (250, NULL, 34, 'here', NULL, 1 << 48 | 10 << 24 | 11, 0);
CREATE TABLE OSRT_API (start, end);
INSERT INTO OSRT_API VALUES (1, 2), (3, 4);
