/* What a private copy of a graph, and an executable graph made from that, rely on. */
#include "tests/sim/conformance/gpu.h"

#include <cudaTypedefs.h>
#include <string.h>
#include <unistd.h>

static CUgraph new_graph(void)
{
    CUgraph graph;
    REQUIRE(CU(cuGraphCreate)(&graph, 0));
    return graph;
}

static CUgraphNode add_node(CUgraph graph, CUgraphNode after, CUgraphNodeParams *parameters)
{
    PFN_cuGraphAddNode_v12030 add = gpu_function("cuGraphAddNode_v2");
    CUgraphNode node;
    REQUIRE(add(&node, graph, after ? &after : NULL, NULL, after != NULL, parameters));
    return node;
}

static CUgraphNodeParams *describe(CUgraphNodeType type)
{
    static CUgraphNodeParams parameters;
    memset(&parameters, 0, sizeof parameters);
    parameters.type = type;
    return &parameters;
}

static CUgraphNodeParams *increment_of(CUdeviceptr address)
{
    static CUdeviceptr value;
    static int count = 1;
    static void *arguments[] = {&value, &count};
    value = address;
    CUgraphNodeParams *parameters = describe(CU_GRAPH_NODE_TYPE_KERNEL);
    parameters->kernel = (CUDA_KERNEL_NODE_PARAMS_v3){
        gpu_kernel("conformance_increment"), 1, 1, 1, 1, 1, 1, .kernelParams = arguments};
    return parameters;
}

static CUgraphExec instantiate(CUgraph graph)
{
    CUgraphExec executable;
    REQUIRE(CU(cuGraphInstantiateWithFlags)(&executable, graph, 0));
    return executable;
}

static CUgraphNode first_node(CUgraph graph)
{
    CUgraphNode node;
    REQUIRE(CU(cuGraphGetNodes)(graph, &node, &(size_t){1}));
    return node;
}

static void a_node_names_its_function_its_kernel_and_its_context(void)
{
    CUkernel kernel = gpu_library_kernel(gpu_library(gpu_image), "conformance_increment");
    CUdeviceptr value = gpu_zeros(sizeof(int));
    CUgraph graph;
    REQUIRE(CU(cuStreamBeginCapture)(gpu.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    REQUIRE(gpu_increment((CUfunction)kernel, value, gpu.stream));
    REQUIRE(CU(cuStreamEndCapture)(gpu.stream, &graph));
    CUDA_KERNEL_NODE_PARAMS found;
    CUfunction function;
    REQUIRE(CU(cuGraphKernelNodeGetParams)(first_node(graph), &found));
    REQUIRE(CU(cuKernelGetFunction)(&function, kernel));
    EXPECT(found.kern == kernel && found.func == function && found.ctx == gpu.context,
           "the node has other handles");
    EXPECT_EQUAL(*(CUdeviceptr *)found.kernelParams[0], value);
    CUlaunchAttributeValue attribute;
    EXPECT_RESULT(CU(cuGraphKernelNodeGetAttribute)(
                      first_node(graph), CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT, &attribute),
                  CUDA_ERROR_INVALID_VALUE);
}

static void updates_name_the_instantiated_nodes_and_keep_them_disabled(void)
{
    CUdeviceptr first = gpu_zeros(sizeof(int)), second = gpu_zeros(sizeof(int));
    CUgraph child = new_graph(), graph = new_graph(), embedded, clone, cloned_child;
    add_node(child, NULL, increment_of(first));
    CUgraphNodeParams *parameters = describe(CU_GRAPH_NODE_TYPE_GRAPH);
    parameters->graph.graph = child;
    REQUIRE(CU(cuGraphChildGraphNodeGetGraph)(add_node(graph, NULL, parameters), &embedded));
    CUgraphNode node = first_node(embedded), twin;
    CUgraphExec executable = instantiate(graph);
    REQUIRE(CU(cuGraphClone)(&clone, graph));
    REQUIRE(CU(cuGraphChildGraphNodeGetGraph)(first_node(clone), &cloned_child));
    REQUIRE(CU(cuGraphNodeFindInClone)(&twin, node, cloned_child));

    REQUIRE(CU(cuGraphNodeSetEnabled)(executable, node, 0));
    REQUIRE(CU(cuGraphExecUpdate)(executable, clone, &(CUgraphExecUpdateResultInfo){0}));
    EXPECT_RESULT(CU(cuGraphExecNodeSetParams)(executable, twin, increment_of(second)),
                  CUDA_ERROR_INVALID_VALUE);
    REQUIRE(CU(cuGraphExecNodeSetParams)(executable, node, increment_of(second)));
    REQUIRE(CU(cuGraphLaunch)(executable, gpu.stream));
    REQUIRE(CU(cuGraphNodeSetEnabled)(executable, node, 1));
    REQUIRE(CU(cuGraphLaunch)(executable, gpu.stream));
    EXPECT_EQUAL(gpu_read_int(first), 0);
    EXPECT_EQUAL(gpu_read_int(second), 1);
}

static void a_graph_with_an_allocation_cannot_be_cloned(void)
{
    CUgraph graph = new_graph();
    CUgraphNodeParams *parameters = describe(CU_GRAPH_NODE_TYPE_MEM_ALLOC);
    parameters->alloc.poolProps.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
    parameters->alloc.poolProps.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    parameters->alloc.bytesize = sizeof(int);
    add_node(graph, NULL, parameters);
    EXPECT_RESULT(CU(cuGraphClone)(&(CUgraph){0}, graph), CUDA_ERROR_NOT_SUPPORTED);
}

/* A call that waited would outlast the check's time. */
static void a_graph_is_made_launched_and_destroyed_behind_a_running_kernel(void)
{
    CUdeviceptr value = gpu_zeros(sizeof(int));
    CUgraph graph = new_graph(), clone;
    CUgraphNode kernel = add_node(graph, NULL, increment_of(value));
    CUgraphNodeParams *record = describe(CU_GRAPH_NODE_TYPE_EVENT_RECORD);
    CUevent event = record->eventRecord.event = gpu_event();
    add_node(graph, kernel, record);
    struct blocker blocker = gpu_block();
    REQUIRE(CU(cuGraphClone)(&clone, graph));
    CUgraphExec executable = instantiate(clone);
    REQUIRE(CU(cuGraphLaunch)(executable, blocker.stream));
    REQUIRE(CU(cuGraphExecDestroy)(executable));
    REQUIRE(CU(cuGraphDestroy)(clone));
    EXPECT_RESULT(CU(cuEventQuery)(event), CUDA_ERROR_NOT_READY);
    gpu_unblock(blocker);
    REQUIRE(CU(cuEventSynchronize)(event));
    EXPECT_EQUAL(gpu_read_int(value), 1);
}

static void only_launches_of_one_executable_graph_follow_each_other(void)
{
    CUgraph graph = new_graph();
    add_node(graph, NULL, increment_of(gpu_zeros(sizeof(int))));
    CUgraphExec executable = instantiate(graph), other = instantiate(graph);
    struct blocker blocker = gpu_block();
    REQUIRE(CU(cuGraphLaunch)(executable, blocker.stream));
    REQUIRE(CU(cuGraphLaunch)(other, gpu.stream));
    REQUIRE(CU(cuStreamSynchronize)(gpu.stream));
    REQUIRE(CU(cuGraphLaunch)(executable, gpu.stream));
    usleep(50000);
    EXPECT_RESULT(CU(cuStreamQuery)(gpu.stream), CUDA_ERROR_NOT_READY);
    gpu_unblock(blocker);
}

static void a_graph_launch_cannot_be_captured(void)
{
    CUgraphExec executable = instantiate(new_graph());
    REQUIRE(CU(cuStreamBeginCapture)(gpu.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    EXPECT_RESULT(CU(cuGraphLaunch)(executable, gpu.stream), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    EXPECT_RESULT(CU(cuStreamEndCapture)(gpu.stream, &(CUgraph){0}),
                  CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
}

const struct check graph_checks[] = {
    CHECK(a_node_names_its_function_its_kernel_and_its_context),
    CHECK(updates_name_the_instantiated_nodes_and_keep_them_disabled),
    CHECK(a_graph_with_an_allocation_cannot_be_cloned),
    CHECK(a_graph_is_made_launched_and_destroyed_behind_a_running_kernel),
    CHECK(only_launches_of_one_executable_graph_follow_each_other),
    CHECK(a_graph_launch_cannot_be_captured),
    {0},
};
