/* The OpenAPI description, made from the routes and these tables. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "server/api/routes.h"

/* A type is JSON's, "time", or a schema's name; with [] after it, a list of those. */
static const struct parameter {
    const char *name, *type, *description;
} parameters[] = {
    {"account", "string[]", "Only these accounts"},
    {"all_providers", "boolean", "Fill co2e_g_by_provider for every provider"},
    {"attempt", "integer", "One of the job's attempts, in place of the latest"},
    {"cluster", "string[]", "Only these clusters"},
    {"cluster_id", "string[]", "Only these clusters"},
    {"cursor", "string", "The \"next\" of the page before"},
    {"field", "string[]", "Only these keys"},
    {"frames", "integer", "At most so many frames, with the lightest joined; 0 leaves them out"},
    {"from", "string", "Start of the period: ISO 8601 or Unix seconds"},
    {"gpu", "string[]", "Of the GPUs' curves only these, such as gpu0"},
    {"group", "string[]",
     "Of cluster, account, user, partition; one of 15min, hour, day, week, month, year; for waste, "
     "kind"},
    {"hosts", "boolean", "Add hosts and steps"},
    {"job", "string[]", "Only these ids; an array's stands for all its tasks"},
    {"kind", "string[]", "Only these kinds of advice"},
    {"limit", "integer", "Items on a page"},
    {"mine", "boolean", "Only the caller's own"},
    {"name", "string[]", "Only jobs of these names"},
    {"network", "boolean", "Add the nodes' traffic while the job was on them"},
    {"node", "string[]", "Only these nodes"},
    {"order", "string", "desc or asc"},
    {"outliers", "integer", "At most so many for each band"},
    {"partition", "string[]", "Only these partitions"},
    {"points", "integer", "At most so many points in a curve"},
    {"profile", "boolean", "The profilers' curves, in place of the others"},
    {"project", "string[]", "Only these accounts"},
    {"provider", "string", "Of emission factors"},
    {"recent", "boolean", "Add the figures of the last two minutes"},
    {"role", "string", "With admin, on the route for all: the admins in place of the users"},
    {"running", "boolean", "Only running jobs; on CEEMS's route, those too"},
    {"search", "string", "Part of the name or the id"},
    {"sort", "string",
     "start, runtime, end, nodes, energy, id, name, user, account, partition, state, co2e, "
     "cpu_util, mem_used, gpu_util or gpu_mem_used; of usage, name, or falling "
     "energy, co2e, cost or jobs"},
    {"state", "string[]", "Only these states"},
    {"step", "integer", "Seconds between points, in place of points"},
    {"to", "string", "End of the period"},
    {"trouble", "boolean", "Only those that are silent or have a failing sensor"},
    {"user", "string[]", "Only these users"},
    {"utc_offset", "integer", "Minutes east of UTC at which days begin, if not the server's zone"},
    {"uuid", "string[]", "Only these raw ids, at any time"},
    {"worst", "integer", "How many of the worst jobs to list"},
    {"valid", "integer", "Seconds for which the link may wait"},
};

#define FIGURES                                                                              \
    "energy_j:Energy basis:Basis total_basis:string number: host_energy_j unsplit_energy_j " \
    "modelled_energy_j "                                                                     \
    "coverage node_s cpu_s allocated_cpu_s allocated_gpu_s cpu_util_pct mem_used_pct "       \
    "gpu_util_pct gpu_mem_used_pct read_bytes write_bytes cpu_wait_s mem_wait_s io_wait_s "
#define IMPACT                                                                                \
    "number: facility_energy_j co2e_g host_co2e_g gpu_co2e_g cost provider_coverage string: " \
    "currency provider provider_title object: co2e_g_by_provider host_co2e_g_by_provider "    \
    "gpu_co2e_g_by_provider "
#define STAKE "modelled:boolean number: energy_j facility_energy_j co2e_g cost "
#define PEAKS "number: runtime_s mem_peak_bytes gpu_mem_peak_bytes "

/* Members are NAME:TYPE; or bare names, of the last TYPE: that stood alone. */
static const struct shape {
    const char *name, *members;
} shapes[] = {
    {"Error", "string: error status errorType"},
    {"Done", "stored:boolean"},
    {"Health", "status:string storing:boolean"},
    {"Status", "version:string database_bytes:integer tasks:Task[]"},
    {"Task", "string: name failure server succeeded:time failures:integer"},
    {"Me", "string: user role signed_in_by sign_out_url accounts:Membership[]"},
    {"Link", "string: user secret url expires:time"},
    {"SignedIn", "user:string"},
    {"SignedOut", "signed_out:boolean"},
    {"Membership", "string: cluster account coordinator:boolean"},
    {"Providers", "string: default fallback currency providers:Provider[] number: pue price "
                  "boolean: pue_varies price_varies left_out:string[]"},
    {"Provider", "string: name title explanation g_per_kwh:number latest:time"},
    {"Rates", "string: pue:number g_per_kwh:number price:number currency provider title"},
    {"Energy", "number: total cpu dram gpu other"},
    {"Basis", "string: cpu dram gpu other"},
    {"Jobs", "jobs:Job[] next:string"},
    {"Job",
     "string: id raw_id cluster user group account partition qos name state exit_code "
     "node_list source integer: attempt restart nodes cpus mem_bytes gpus time: submit start "
     "end boolean: self_reported verified power_w:number " PEAKS FIGURES IMPACT
     "warnings:string[] hosts:Host[] steps:Step[] advice:Advice[] attempts:Attempt[] "
     "recent:Recent"},
    {"Attempt", "attempt:integer string: cluster state start:time self_reported:boolean"},
    {"Recent", "number: power_w cpu_util_pct gpu_util_pct mem_bytes gpu_mem_bytes"},
    {"Host", "name:string round:integer " PEAKS FIGURES "gpus:Gpu[] nics:Nic[]"},
    {"Gpu", "string: uuid name model basis shared:boolean number: energy_j power_w util_pct "
            "mem_peak_bytes mem_total_bytes temp_max_c throttled_s"},
    {"Profile", "profilers:Profilers host_count:integer cpu:CpuProfile io:IoProfile gpu:GpuProfile "
                "mounts:IoProfile[] hosts:HostProfile[] next:string"},
    {"Profilers", "Profiler: gpu cpu stacks io"},
    {"Profiler", "string: state reason variable hosts_on:integer"},
    {"HostProfile", "name:string cpu:CpuProfile io:IoProfile gpus:GpuProfile[] mounts:IoProfile[]"},
    {"CpuProfile",
     "number: seconds ipc frequency_ghz ref_frequency_ghz cache_miss_pct branch_miss_pct "
     "l1d_miss_pct llc_read_miss_pct llc_write_miss_pct page_faults_per_s context_switches_per_s "
     "cpu_migrations_per_s cpu_s cycles instructions cache_misses branch_misses page_faults "
     "major_faults context_switches cpu_migrations"},
    {"IoProfile", "string: name type node_wide:boolean number: seconds read_bytes_per_s "
                  "write_bytes_per_s reads_per_s writes_per_s metadata_ops_per_s read_bytes "
                  "write_bytes reads writes metadata_ops errors"},
    {"GpuProfile",
     "string: name uuid number: seconds engine_pct sm_pct occupancy_pct memory_bandwidth_pct "
     "tensor_pct fp64_pct fp32_pct fp16_pct pcie_tx_bytes_per_s pcie_rx_bytes_per_s "
     "link_tx_bytes_per_s link_rx_bytes_per_s pcie_tx_bytes pcie_rx_bytes link_tx_bytes "
     "link_rx_bytes"},
    {"Nic", "name:string number: tx_bytes rx_bytes"},
    {"Step", "string: id name state time: start end " PEAKS FIGURES},
    {"Curves", "integer: start_s step_s points curves:Curve[] next:string"},
    {"Curve", "string: host device of unit node_wide:boolean number[]: values peaks"},
    {"Stacks", "integer: hosts samples lost rate_hz boolean: sees_kernel complete number: cpu_s "
               "energy_j basis:string problems:string[] Frame[]: functions frames"},
    {"Frame",
     "name:string integer: parent depth number: cpu_s energy_j total_cpu_s total_energy_j"},
    {"Power", "integer: start_s step_s points number[]: power_w gpu_power_w reporting"},
    {"Bands", "integer: start_s step_s points hosts bands:Band[]"},
    {"Band", "string: of unit kind node_wide:boolean integer: members outlier_count number[]: min "
             "low median high max sum reporting outliers:Curve[]"},
    {"Network",
     "number: tx_bytes rx_bytes coverage node_wide:boolean step_s:integer hosts:Traffic[]"},
    {"Traffic", "name:string number: tx_bytes rx_bytes coverage node_wide:boolean nics:Nic[]"},
    {"Usage", "time: from to rows:Sum[] total:Sum next:string"},
    {"Sum",
     "string: cluster account user partition time: from to jobs:integer partial:boolean number: "
     "jobs_j idle_j system_j power_w host_power_w gpu_power_w co2e_g_per_h " FIGURES IMPACT},
    {"Advice", "string: kind title text option share:number " STAKE},
    {"Waste", "time: from to string: currency provider provider_title next pending:boolean "
              "total:WasteSum rows:WasteSum[] worst:WastefulJob[]"},
    {"WasteSum", "string: kind title cluster account user partition jobs:integer " STAKE},
    {"WastefulJob", "string: id cluster user account partition name state kinds:string[] "
                    "attempt:integer end:time share:number " STAKE},
    {"Forecast", "string: provider provider_title reason fetched:time integer: start_s step_s "
                 "g_per_kwh:number[]"},
    {"Nodes", "nodes:Node[] counts:NodeCounts next:string"},
    {"NodeCounts", "integer: nodes silent failing"},
    {"Node", "string: name cluster time: heard figures_until boolean: silent failing integer: cpus "
             "mem_bytes "
             "gpus sensors:Sensor[]"},
    {"Sensor", "string: name state reason"},
    {"Audit", "Books[]: nodes clusters next:string"},
    {"Books", "string: name cluster basis integer: meter_uj jobs_uj idle_uj system_uj charged_uj "
              "balanced:boolean number: coverage runtime_s tx_bytes rx_bytes"},
    {"Ceems", "status:string data:object[] warnings:string[]"},
};

static json_object *describe_plain(const char *type, size_t length, bool nullable)
{
    char name[80];
    json_object *schema = json_object_new_object();
    snprintf(name, sizeof name, "%s%.*s", isupper(type[0]) ? "#/components/schemas/" : "",
             (int)length, type);
    if (isupper(type[0])) {
        json_object *choices = nullable ? json_put_array(schema, "anyOf") : NULL;
        json_put_text(choices ? json_add_object(choices) : schema, "$ref", name);
        if (choices)
            json_put_text(json_add_object(choices), "type", "null");
        return schema;
    }
    bool is_time = strcmp(name, "time") == 0;
    json_object *types = json_put_array(schema, "type");
    json_object_array_add(types, json_object_new_string(is_time ? "string" : name));
    if (nullable)
        json_object_array_add(types, json_object_new_string("null"));
    if (is_time)
        json_put_text(schema, "format", "date-time");
    return schema;
}

static json_object *describe_type(const char *type, bool nullable)
{
    size_t length = strcspn(type, "[");
    json_object *plain = describe_plain(type, length, nullable);
    if (!type[length])
        return plain;
    json_object *list = json_object_new_object();
    json_put_text(list, "type", "array");
    json_put(list, "items", plain);
    return list;
}

static void put_shape(json_object *schema, const struct shape *shape)
{
    char copy[2048], *rest = copy;
    const char *usual = "string";
    json_put_text(schema, "type", "object");
    json_object *properties = json_put_object(schema, "properties");
    TEXT_COPY(copy, shape->members);
    for (char *type; (type = strsep(&rest, " "));) {
        const char *name = strsep(&type, ":");
        if (type && !type[0])
            usual = name;
        else if (name[0])
            json_object_object_add(properties, name, describe_type(type ? type : usual, true));
    }
}

static void put_parameter(json_object *list, const struct parameter *parameter, bool in_path)
{
    json_object *object = json_add_object(list);
    json_put_text(object, "name", parameter->name);
    json_put_text(object, "in", in_path ? "path" : "query");
    json_put_bool(object, "required", in_path);
    json_put_text(object, "description", parameter->description);
    json_put(object, "schema", describe_type(parameter->type, false));
}

static void put_content(json_object *object, const char *description, const char *type)
{
    json_put_text(object, "description", description);
    if (type)
        json_put(json_put_object(json_put_object(object, "content"), "application/json"), "schema",
                 describe_type(type, false));
}

static void put_route(json_object *operation, const struct route *route)
{
    json_put_text(operation, "summary", route->summary);
    json_object *roles = json_put_array(operation, "x-roles");
    for (unsigned left = route->roles; left; left &= left - 1)
        json_object_array_add(roles, json_object_new_string(role_name(left & -left)));
    if (!route->roles)
        json_put_array(operation, "security");
    json_object *list = json_put_array(operation, "parameters");
    if (strchr(route->path, '{'))
        put_parameter(list, &(struct parameter){"id", "string", "The job's id, or the node's name"},
                      true);
    for (size_t i = 0; i < ARRAY_LENGTH(parameters); i++) {
        if (route_takes(route, parameters[i].name))
            put_parameter(list, &parameters[i], false);
    }
    char limit[48];
    snprintf(limit, sizeof limit, "At most %zu bytes", route->most_bytes);
    if (route->most_bytes)
        put_content(json_put_object(operation, "requestBody"), limit, "object");
    json_object *responses = json_put_object(operation, "responses");
    put_content(json_put_object(responses, "200"), "Done; null is not known", route->schema);
    put_content(json_put_object(responses, "default"), "Refused, with the cause", "Error");
}

static void put_security(json_object *reply, json_object *components)
{
    static const char *const schemes[] = {"bearer", "munge"};
    json_object *known = json_put_object(components, "securitySchemes");
    json_object *needed = json_put_array(reply, "security");
    for (size_t i = 0; i < ARRAY_LENGTH(schemes); i++) {
        json_object *scheme = json_put_object(known, schemes[i]);
        json_put_text(scheme, "type", "http");
        json_put_text(scheme, "scheme", schemes[i]);
        json_put_array(json_add_object(needed), schemes[i]);
    }
    json_object *session = json_put_object(known, "session");
    json_put_text(session, "type", "apiKey");
    json_put_text(session, "in", "cookie");
    json_put_text(session, "name", SESSION_COOKIE);
    json_put_array(json_add_object(needed), "session");
}

void handle_openapi(struct request *request, json_object *reply)
{
    (void)request;
    json_put_text(reply, "openapi", "3.1.0");
    json_object *info = json_put_object(reply, "info");
    json_put_text(info, "title", "jobwatt");
    json_put_text(info, "version", JOBWATT_VERSION);
    json_object *paths = json_put_object(reply, "paths");
    for (const struct route *route = routes; route->method; route++) {
        const char *method = route->method[0] == 'G'   ? "get"
                             : route->method[1] == 'O' ? "post"
                                                       : "put";
        put_route(json_put_object(json_put_object(paths, route->path), method), route);
    }
    json_object *components = json_put_object(reply, "components");
    json_object *schemas = json_put_object(components, "schemas");
    for (size_t i = 0; i < ARRAY_LENGTH(shapes); i++)
        put_shape(json_put_object(schemas, shapes[i].name), &shapes[i]);
    put_security(reply, components);
}
