# Completion of jobwatt, jobwatt-agent and jobwatt-server, for the package bash-completion.
# shellcheck shell=bash

# Sets what a command takes. Each flag's value and each operand has a kind; a switch has none.
_jobwatt_table() {
    commands=() operands=() flags=()
    case $1 in
    # generated: bash
    'jobwatt')
        commands=(run report compare repeat mark attach series calibrate net when sensors config
            jobs job usage waste top audit web upload perun)
        flags=([-h]='' [--help]='' [-V]='' [--version]='')
        ;;
    'jobwatt run')
        operands=(command)
        flags=([--out]=folder [--name]=text [--run-id]=text [-q]='' [--quiet]='' [--rounds]=text
            [--warmup]=text [--round-of]=text [--wait]=text
            [--format]='word text json csv html hdf5 bench folded' [--model]=file [--pue]=text
            [--overhead]=text [--country]=text [--carbon-intensity]=text [--carbon-file]=file
            [--carbon-column]=text [--carbon-time]=text [--carbon-unit]=text [--carbon-zone]=text
            [--price]=text [--price-file]=file [--price-column]=text [--price-time]=text
            [--price-unit]=text [--price-zone]=text [--currency]=text [--no-model]=''
            [--rated-power]=text [--idle-power]=text [--whole-node]='' [--period]=text
            [--peak-period]=text [--profile]='list gpu cpu stacks io all' [--dcgm-url]=text
            [--stack-rate]=text [--weight]='word time energy' [--sources]=text [--exclude]=text
            [--host]=text [--sysfs]=folder [--procfs]=folder [--devfs]=folder
            [--date-order]='word dmy mdy' [--net]='word off basic full' [--socket]=file
            [--server]=text [--token-file]=file [--munge-socket]=file [--ca-file]=file
            [--no-upload]='' [--advice-min-runtime]=text [--advice-tail]=text
            [--advice-idle-gpu]=text [--advice-busy-gpu]=text [--advice-gpu-memory]=text
            [--advice-imbalance]=text [--advice-cores]=text [--advice-memory]=text
            [--advice-throttling]=text [--advice-skip]=text [-h]='' [--help]='')
        ;;
    'jobwatt report')
        operands=(file ...)
        flags=([--out]=folder [--run-id]=text [--watch]='' [--all-hosts]=''
            [--format]='word text json csv html hdf5 bench folded' [-o]=file [--output]=file
            [--from]=text [--to]=text [--model]=file [--pue]=text [--overhead]=text
            [--country]=text [--carbon-intensity]=text [--carbon-file]=file [--carbon-column]=text
            [--carbon-time]=text [--carbon-unit]=text [--carbon-zone]=text [--price]=text
            [--price-file]=file [--price-column]=text [--price-time]=text [--price-unit]=text
            [--price-zone]=text [--currency]=text [--no-model]='' [--rated-power]=text
            [--idle-power]=text [--whole-node]='' [--weight]='word time energy' [--host]=text
            [--time-column]=text [--cpu-columns]=text [--dram-columns]=text [--gpu-columns]=text
            [--node-column]=text [--date-order]='word dmy mdy' [--all-counters]=''
            [--advice-min-runtime]=text [--advice-tail]=text [--advice-idle-gpu]=text
            [--advice-busy-gpu]=text [--advice-gpu-memory]=text [--advice-imbalance]=text
            [--advice-cores]=text [--advice-memory]=text [--advice-throttling]=text
            [--advice-skip]=text [-h]='' [--help]='')
        ;;
    'jobwatt compare')
        operands=(file file)
        flags=([--threshold]=text [--format]='word text json' [-h]='' [--help]='')
        ;;
    'jobwatt repeat')
        operands=(command)
        flags=([--rounds]=text [--warmup]=text [-h]='' [--help]='')
        ;;
    'jobwatt mark')
        operands=('word begin end' text)
        flags=([-h]='' [--help]='')
        ;;
    'jobwatt attach')
        operands=(text)
        flags=([--out]=folder [--name]=text [--run-id]=text [-q]='' [--quiet]=''
            [--format]='word text json csv html hdf5 bench folded' [--model]=file [--pue]=text
            [--overhead]=text [--country]=text [--carbon-intensity]=text [--carbon-file]=file
            [--carbon-column]=text [--carbon-time]=text [--carbon-unit]=text [--carbon-zone]=text
            [--price]=text [--price-file]=file [--price-column]=text [--price-time]=text
            [--price-unit]=text [--price-zone]=text [--currency]=text [--no-model]=''
            [--rated-power]=text [--idle-power]=text [--whole-node]='' [--period]=text
            [--peak-period]=text [--profile]='list gpu cpu stacks io all' [--dcgm-url]=text
            [--stack-rate]=text [--weight]='word time energy' [--sources]=text [--exclude]=text
            [--host]=text [--sysfs]=folder [--procfs]=folder [--devfs]=folder
            [--date-order]='word dmy mdy' [--net]='word off basic full' [--socket]=file
            [--server]=text [--token-file]=file [--munge-socket]=file [--ca-file]=file
            [--no-upload]='' [--advice-min-runtime]=text [--advice-tail]=text
            [--advice-idle-gpu]=text [--advice-busy-gpu]=text [--advice-gpu-memory]=text
            [--advice-imbalance]=text [--advice-cores]=text [--advice-memory]=text
            [--advice-throttling]=text [--advice-skip]=text [-h]='' [--help]='')
        ;;
    'jobwatt series')
        operands=(file)
        flags=([--out]=folder [--which]='' [-h]='' [--help]='')
        ;;
    'jobwatt calibrate')
        operands=(file)
        flags=([-o]=file [--output]=file [--from]=text [--to]=text [--exclude]=text [--meter]=file
            [--meter-column]=text [--meter-time]=text [--meter-lag]=text [--host]=text
            [--time-column]=text [--cpu-columns]=text [--dram-columns]=text [--gpu-columns]=text
            [--node-column]=text [--date-order]='word dmy mdy' [-h]='' [--help]='')
        ;;
    'jobwatt net')
        commands=(collect diff)
        ;;
    'jobwatt net collect')
        operands=(folder)
        flags=([--format]='word json net-prof' [-o]=file [--output]=file [--host]=text
            [--sysfs]=folder [--procfs]=folder [-h]='' [--help]='')
        ;;
    'jobwatt net diff')
        operands=(file file)
        flags=([--format]='word text json csv html' [-o]=file [--output]=file [--names]=file
            [--all-counters]='' [-h]='' [--help]='')
        ;;
    'jobwatt when')
        flags=([--format]='word text json' [--carbon-file]=file [--carbon-column]=text
            [--carbon-time]=text [--carbon-unit]=text [--carbon-zone]=text
            [--date-order]='word dmy mdy' [--server]=text [--token-file]=file
            [--munge-socket]=file [--ca-file]=file [--provider]=text [--hours]=text
            [--within]=text [-h]='' [--help]='')
        ;;
    'jobwatt sensors')
        flags=([--format]='word text json' [--no-model]='' [--rated-power]=text [--period]=text
            [--peak-period]=text [--sources]=text [--exclude]=text [--host]=text [--sysfs]=folder
            [--procfs]=folder [--devfs]=folder [--socket]=file [-h]='' [--help]='')
        ;;
    'jobwatt config')
        flags=([--out]=folder [--name]=text [--run-id]=text [-q]='' [--quiet]='' [--rounds]=text
            [--warmup]=text [--round-of]=text [--wait]=text [--watch]='' [--all-hosts]=''
            [--threshold]=text [--which]='' [--format]='word text json csv html hdf5 bench folded'
            [-o]=file [--output]=file [--from]=text [--to]=text [--meter]=file
            [--meter-column]=text [--meter-time]=text [--meter-lag]=text [--model]=file
            [--pue]=text [--overhead]=text [--country]=text [--carbon-intensity]=text
            [--carbon-file]=file [--carbon-column]=text [--carbon-time]=text [--carbon-unit]=text
            [--carbon-zone]=text [--price]=text [--price-file]=file [--price-column]=text
            [--price-time]=text [--price-unit]=text [--price-zone]=text [--currency]=text
            [--no-model]='' [--rated-power]=text [--idle-power]=text [--whole-node]=''
            [--period]=text [--peak-period]=text [--profile]='list gpu cpu stacks io all'
            [--profile-forbid]=text [--profile-force]=text [--profile-variables]=text
            [--dcgm-url]=text [--stack-rate]=text [--weight]='word time energy' [--sources]=text
            [--exclude]=text [--host]=text [--sysfs]=folder [--procfs]=folder [--devfs]=folder
            [--time-column]=text [--cpu-columns]=text [--dram-columns]=text [--gpu-columns]=text
            [--node-column]=text [--date-order]='word dmy mdy' [--net]='word off basic full'
            [--names]=file [--all-counters]='' [--socket]=file [--server]=text [--token-file]=file
            [--munge-socket]=file [--ca-file]=file [--no-upload]='' [--provider]=text
            [--advice-min-runtime]=text [--advice-tail]=text [--advice-idle-gpu]=text
            [--advice-busy-gpu]=text [--advice-gpu-memory]=text [--advice-imbalance]=text
            [--advice-cores]=text [--advice-memory]=text [--advice-throttling]=text
            [--advice-skip]=text [-h]='' [--help]='')
        ;;
    'jobwatt jobs')
        flags=([--server]=text [--token-file]=file [--munge-socket]=file [--ca-file]=file
            [--timeout]=text [--format]='word text json csv' [--provider]=text [-a]='' [--all]=''
            [-u]=text [--users]=text [-A]=text [--accounts]=text [-r]=text [--partitions]=text
            [-M]=text [--clusters]=text [-j]=text [--jobs]=text [-s]=text [--states]=text
            [--name]=text [-S]=text [--from]=text [-E]=text [--to]=text [--starttime]=text
            [--endtime]=text [-o]=text [--fields]=text [-l]='' [--long]='' [-n]='' [--noheader]=''
            [--sort]='word runtime energy name user account partition state' [-h]='' [--help]='')
        ;;
    'jobwatt job')
        operands=(text)
        flags=([--server]=text [--token-file]=file [--munge-socket]=file [--ca-file]=file
            [--timeout]=text [--format]='word text json csv hdf5 folded' [--provider]=text [-a]=''
            [--all]='' [-M]=text [--clusters]=text [-N]=text [--nodes]=text [-S]=text
            [--from]=text [-E]=text [--to]=text [--starttime]=text [--endtime]=text
            [--attempt]=text [--weight]='word time energy' [--series]='' [--profile-curves]=''
            [-o]=file [--output]=file [--step]=text [--watch]='' [--interval]=text [-h]=''
            [--help]='')
        ;;
    'jobwatt usage')
        flags=([--server]=text [--token-file]=file [--munge-socket]=file [--ca-file]=file
            [--timeout]=text [--format]='word text json csv' [--provider]=text [-a]='' [--all]=''
            [-u]=text [--users]=text [-A]=text [--accounts]=text [-r]=text [--partitions]=text
            [-M]=text [--clusters]=text [-S]=text [--from]=text [-E]=text [--to]=text
            [--starttime]=text [--endtime]=text [-o]=text [--fields]=text [-l]='' [--long]=''
            [-n]='' [--noheader]=''
            [--by]='list user account partition cluster hour day week month year' [-h]=''
            [--help]='')
        ;;
    'jobwatt waste')
        flags=([--server]=text [--token-file]=file [--munge-socket]=file [--ca-file]=file
            [--timeout]=text [--format]='word text json csv' [--provider]=text [-a]='' [--all]=''
            [-u]=text [--users]=text [-A]=text [--accounts]=text [-r]=text [--partitions]=text
            [-M]=text [--clusters]=text [-S]=text [--from]=text [-E]=text [--to]=text
            [--starttime]=text [--endtime]=text [-o]=text [--fields]=text [-n]='' [--noheader]=''
            [--by]='list kind user account partition cluster job' [--kinds]=text [--worst]=text
            [-h]='' [--help]='')
        ;;
    'jobwatt top')
        flags=([--server]=text [--token-file]=file [--munge-socket]=file [--ca-file]=file
            [--timeout]=text [--format]='word text json csv' [--provider]=text [-a]='' [--all]=''
            [-u]=text [--users]=text [-A]=text [--accounts]=text [-r]=text [--partitions]=text
            [-M]=text [--clusters]=text [-o]=text [--fields]=text [-n]='' [--noheader]=''
            [--once]='' [--interval]=text [-h]='' [--help]='')
        ;;
    'jobwatt audit')
        flags=([--server]=text [--token-file]=file [--munge-socket]=file [--ca-file]=file
            [--timeout]=text [--format]='word text json csv' [-a]='' [--all]='' [-M]=text
            [--clusters]=text [-N]=text [--nodes]=text [-S]=text [--from]=text [-E]=text
            [--to]=text [--starttime]=text [--endtime]=text [-o]=text [--fields]=text [-n]=''
            [--noheader]='' [-h]='' [--help]='')
        ;;
    'jobwatt web')
        operands=(text)
        flags=([--server]=text [--token-file]=file [--munge-socket]=file [--ca-file]=file
            [--timeout]=text [--valid]=text [--web-url]=text [-h]='' [--help]='')
        ;;
    'jobwatt upload')
        operands=(file)
        flags=([--server]=text [--token-file]=file [--munge-socket]=file [--ca-file]=file
            [--timeout]=text [-h]='' [--help]='')
        ;;
    'jobwatt perun')
        commands=(monitor export sensors showconf metadata)
        flags=([-c]=file [--configuration]=file [-l]='word DEBUG INFO WARNING ERROR CRITICAL'
            [--log_lvl]='word DEBUG INFO WARNING ERROR CRITICAL' [--log_file]=file [--version]=''
            [-h]='' [--help]='')
        ;;
    'jobwatt perun monitor')
        operands=(file file ...)
        flags=([-b]='' [--binary]='' [--live_callback_files]=file [--power_overhead]=text
            [--pue]=text [--emission_factor]=text [--price_factor]=text [--price_unit]=text
            [--sampling_period]=text [--queue_timeout]=text [--include_backends]=text
            [--include_sensors]=text [--exclude_backends]=text [--exclude_sensors]=text [-n]=text
            [--app_name]=text [-i]=text [--run_id]=text [-f]='word text json hdf5 csv bench'
            [--format]='word text json hdf5 csv bench' [--data_out]=folder [--rounds]=text
            [--warmup_rounds]=text [--bench_metrics]=text [--region_metrics]=text [-c]=file
            [--configuration]=file [-l]='word DEBUG INFO WARNING ERROR CRITICAL'
            [--log_lvl]='word DEBUG INFO WARNING ERROR CRITICAL' [--log_file]=file [--version]=''
            [-h]='' [--help]='')
        ;;
    'jobwatt perun export')
        operands=(file 'word text json hdf5 csv bench')
        flags=([-c]=file [--configuration]=file [-l]='word DEBUG INFO WARNING ERROR CRITICAL'
            [--log_lvl]='word DEBUG INFO WARNING ERROR CRITICAL' [--log_file]=file [--version]=''
            [-i]=text [-h]='' [--help]='')
        ;;
    'jobwatt perun sensors')
        flags=([-c]=file [--configuration]=file [-l]='word DEBUG INFO WARNING ERROR CRITICAL'
            [--log_lvl]='word DEBUG INFO WARNING ERROR CRITICAL' [--log_file]=file [--version]=''
            [--all]='' [--by_rank]='' [--active]='' [-h]='' [--help]='')
        ;;
    'jobwatt perun showconf')
        flags=([-c]=file [--configuration]=file [-l]='word DEBUG INFO WARNING ERROR CRITICAL'
            [--log_lvl]='word DEBUG INFO WARNING ERROR CRITICAL' [--log_file]=file [--version]=''
            [--default]='' [-h]='' [--help]='')
        ;;
    'jobwatt perun metadata')
        flags=([-c]=file [--configuration]=file [-l]='word DEBUG INFO WARNING ERROR CRITICAL'
            [--log_lvl]='word DEBUG INFO WARNING ERROR CRITICAL' [--log_file]=file [--version]=''
            [-h]='' [--help]='')
        ;;
    'jobwatt-agent')
        commands=(job-start job-end)
        flags=([--server]=text [--token-file]=file [--munge-socket]=file [--ca-file]=file
            [--cluster]=text [--push-period]=text [--state]=folder [--spool-limit]=text
            [--socket]=file [--listen]=text [--metrics-token-file]=file [--metrics-open]=''
            [--ceems-metrics]='' [--cgroup-pattern]=text [--gres-conf]=file [--exclusive]=''
            [--idle-power]=text [--model]=file [--no-model]='' [--rated-power]=text
            [--meter-gpus]='word yes no auto' [--pue]=text [--country]=text
            [--carbon-intensity]=text [--price]=text [--currency]=text [--dcmi]=''
            [--dcmi-command]=text [--redfish-url]=text [--redfish-credentials-file]=file
            [--redfish-auth]='word session basic' [--redfish-chassis]=text
            [--redfish-ca-file]=file [--redfish-insecure]='' [--bmc-timeout]=text
            [--stack-rate]=text [--period]=text [--peak-period]=text [--profile-forbid]=text
            [--profile-force]=text [--profile-variables]=text [--dcgm-url]=text [--sources]=text
            [--exclude]=text [--host]=text [--sysfs]=folder [--procfs]=folder [--devfs]=folder
            [-h]='' [--help]='' [-V]='' [--version]='')
        ;;
    'jobwatt-agent job-start')
        flags=([--socket]=file [-h]='' [--help]='')
        ;;
    'jobwatt-agent job-end')
        flags=([--socket]=file [-h]='' [--help]='')
        ;;
    'jobwatt-server')
        commands=(import-sacct token backup move)
        flags=([--data]=folder [--database]=text [--listen]=text [--cluster]=text [--admins]=text
            [--munge-socket]=file [--user-header]=text [--web-url]=text [--session-hours]=text
            [--provider]=text [--pue]=text [--pue-file]=file [--price]=text [--price-file]=file
            [--price-column]=text [--price-time]=text [--price-unit]=text [--price-zone]=text
            [--date-order]='word dmy mdy' [--currency]=text [--thin-after]=text
            [--keep-curves]=text [--country]=text [--carbon-intensity]=text [--carbon-file]=file
            [--carbon-column]=text [--carbon-time]=text [--carbon-unit]=text [--carbon-zone]=text
            [--rte]='' [--rte-url]=text [--emaps-zone]=text [--emaps-token-file]=file
            [--emaps-url]=text [--uk-region]=text [--uk-url]=text [--watttime-region]=text
            [--watttime-login-file]=file [--watttime-signal]='word co2_moer co2_aoer'
            [--watttime-url]=text [--carbon-period]=text [--carbon-timeout]=text [--slurm]=''
            [--slurm-clusters]=text [--slurm-period]=text [--slurm-history]=text
            [--slurm-timeout]=text [--sacct]=file [--sacctmgr]=file [--slurm-comment]=''
            [--no-slurm-energy]='' [--no-model]='' [--cpu-watts]=text [--gpu-watts]=text
            [--advice-min-runtime]=text [--advice-tail]=text [--advice-idle-gpu]=text
            [--advice-busy-gpu]=text [--advice-gpu-memory]=text [--advice-imbalance]=text
            [--advice-cores]=text [--advice-memory]=text [--advice-throttling]=text
            [--advice-skip]=text [--advice-period]=text [--curves-url]=text
            [--curves-write-url]=text [--curves-secret-file]=file [--curves-period]=text
            [--curves-timeout]=text [-h]='' [--help]='' [-V]='' [--version]='')
        ;;
    'jobwatt-server import-sacct')
        operands=(file)
        flags=([--data]=folder [--database]=text [--cluster]=text [--columns]=text
            [--delimiter]=text [--no-slurm-energy]='' [--no-model]='' [--cpu-watts]=text
            [--gpu-watts]=text [-h]='' [--help]='')
        ;;
    'jobwatt-server token')
        operands=('word add list revoke')
        flags=([--data]=folder [--database]=text [--role]='word user admin agent proxy monitor'
            [--expires]=text [-h]='' [--help]='')
        ;;
    'jobwatt-server backup')
        operands=(file)
        flags=([--data]=folder [--database]=text [-h]='' [--help]='')
        ;;
    'jobwatt-server move')
        flags=([--data]=folder [--database]=text [-h]='' [--help]='')
        ;;
    # end of generated
    esac
}

_jobwatt_offer() {
    local before=
    [[ $1 != list\ * || $cur != *,* ]] || before=${cur%,*},
    case $1 in
    file) _filedir ;;
    folder) _filedir -d ;;
    word\ * | list\ *)
        mapfile -t COMPREPLY < <(compgen -P "$before" -W "${1#* }" -- "${cur#"$before"}") ;;
    esac
}

# Hands over to the command that begins at that index of `words`. COMP_WORDS is also split at "=".
_jobwatt_wrapped() {
    local ours offset=0 passed=
    printf -v ours %s "${words[@]:0:$1}"
    while ((${#passed} < ${#ours} && offset < COMP_CWORD)); do
        passed+=${COMP_WORDS[offset++]}
    done
    _command_offset "$offset"
}

_jobwatt() {
    local cur prev words cword split
    _init_completion -s -n : || return
    local name=${1##*/} commands operands i word position=0 flags_ended=
    local -A flags
    _jobwatt_table "$name"
    for ((i = 1; i < cword; i++)); do
        word=${words[i]}
        if [[ ! $flags_ended && $word == -- ]]; then
            flags_ended=yes
        elif [[ ! $flags_ended && $word == -?* ]]; then
            [[ -z ${flags[$word]-} ]] || i=$((i + 1))
        elif [[ " ${commands[*]-} " == *" $word "* ]]; then
            name+=" $word"
            _jobwatt_table "$name"
        elif [[ ${operands[0]-} == command ]]; then
            _jobwatt_wrapped "$i"
            return
        else
            position=$((position + 1))
        fi
    done

    if [[ $split == true ]] || ((i > cword)); then
        _jobwatt_offer "${flags[$prev]-}"
    elif [[ ! $flags_ended && $cur == -* ]]; then
        _jobwatt_offer "word ${!flags[*]}"
    elif ((${#commands[@]})); then
        ((position)) || _jobwatt_offer "word ${commands[*]}"
    elif [[ ${operands[0]-} == command ]]; then
        _jobwatt_wrapped "$cword"
    elif [[ ${operands[*]-} == *... ]] && ((position >= ${#operands[@]} - 1)); then
        _jobwatt_offer "${operands[-2]}"
    else
        _jobwatt_offer "${operands[position]-}"
    fi
}

complete -F _jobwatt jobwatt jobwatt-agent jobwatt-server
