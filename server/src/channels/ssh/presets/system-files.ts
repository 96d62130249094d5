/**
 * Files outside any granted folder that tell the state of the system. Of a process, none that holds its memory or
 * environment is listed, and nothing behind its `root`, `cwd` or `fd`.
 */
const oneOf = (names: string) => `(?:${names.split(/\s+/).join('|')})`;
const segment = String.raw`\w[\w.@:-]*`;

const ofKernel = oneOf(
  `loadavg meminfo cpuinfo uptime vmstat diskstats stat version mounts swaps partitions mdstat interrupts softirqs
   slabinfo buddyinfo zoneinfo locks cgroups filesystems modules pressure/cpu pressure/io pressure/memory`,
);
const ofNetwork = oneOf(
  'dev snmp snmp6 netstat sockstat sockstat6 softnet_stat tcp tcp6 udp udp6 unix route arp',
);
const ofProcess = oneOf(
  'status stat statm limits io cmdline comm cgroup oom_score oom_score_adj smaps_rollup wchan sched schedstat stack',
);
const ofEtc = oneOf(
  `os-release debian_version redhat-release lsb-release issue hostname hosts resolv\\.conf nsswitch\\.conf timezone`,
);

const listed = new RegExp(
  `^${oneOf(
    String.raw`/proc/${ofKernel} /proc/net/${ofNetwork} /proc/(?:\d+|self)/${ofProcess}
    /proc/sys/(?:fs|kernel|net|vm)(?:/${segment})+ /sys/fs/cgroup(?:/${segment})+
    /sys/class/net/${segment}/(?:mtu|operstate|speed|carrier|statistics/\w+) /sys/block/${segment}/(?:stat|queue/\w+)
    /sys/kernel/mm/transparent_hugepage/\w+ /sys/devices/system/(?:cpu|node|clocksource)(?:/${segment})+
    /etc/${ofEtc}`,
  )}$`,
);

/** Such as `tcp_fastopen_key` and `stable_secret`. */
const kernelSecret = /^\/proc\/sys\/.*_(key|secret)$/;

/** Links out of `/sys/devices/system`, through which any device can be reached. */
const linkToDevices = /^\/sys\/devices\/.*\/(subsystem|driver|device|\w+_node\d*)(\/|$)/;

export const systemFile = {
  accepts: (path: string) => listed.test(path) && !kernelSecret.test(path) && !linkToDevices.test(path),
  example: '/proc/loadavg',
  words: 'a listed system file such as /proc/meminfo or /proc/PID/status',
};
