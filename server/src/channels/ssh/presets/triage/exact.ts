/** Commands that are permitted only in these very words: `python3 -v` starts an interpreter, and `fdisk` an editor. */
import type { PresetCommand } from '../../../../protocol/preset';
import { listed, words } from './notation';

/** For each way to ask for a version, the programs that take it. */
const versions = {
  '--version': `bash curl git jq node npm python python3 pip pip3 ruby perl php psql postgres mysql mysqld redis-server
    redis-cli docker docker-compose containerd runc crictl kubelet systemctl journalctl java ldd`,
  '-v': 'nginx node npm php ruby docker haproxy apache2 httpd redis-server',
  '-V': 'nginx python python3 ssh curl psql',
  '-version': 'java',
  version: 'openssl helm',
};

/** For each program, its arguments. None may be the start of another. */
const reports = {
  'firewall-cmd': '--state, --list-all, --list-ports, --list-services, --get-active-zones',
  crontab: '-l',
  dmidecode: '-t memory, -t system, -t processor, -s system-product-name, -s system-manufacturer',
  fdisk: '-l',
  hwclock: '--show, -r',
  ipvsadm: '-Ln, -L -n, -ln',
  nfsstat: '-c, -s, -m',
  ntpq: '-p, -pn, -np',
  numactl: '-H, --hardware',
  numastat: '-m',
  zfs: 'list',
  zpool: 'status, list',
};

const forms = [
  ...Object.entries(versions).flatMap(([form, programs]) =>
    words(programs).map((program) => ({ program, form })),
  ),
  ...Object.entries(reports).flatMap(([program, all]) => listed(all).map((form) => ({ program, form }))),
];

export const exact: PresetCommand[] = [
  ...Array.from(new Set(forms.map(({ program }) => program)), (program): PresetCommand => {
    const names = forms.filter((each) => each.program === program).map(({ form }) => form);
    return { program, style: 'words', verbs: [{ names }] };
  }),
  ...words('aa-status arch getenforce locale lsmod lspci numastat nvidia-smi runlevel sensors sestatus').map(
    (program) => ({ program }),
  ),
];
