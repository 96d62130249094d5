import assert from 'node:assert/strict';
import { decideByPolicy } from '../../../server/src/core/rules';
import { parseCall, policyOf, worker } from './fixtures';

const triage = 'worker @triage folder=/var/log,/srv sudo=yes';
const lines = (text: string) => text.trim().split(/\s*\n\s*/);

const cases: Record<string, [caught: string, spared: string]> = {
  '@kubectl-read namespace=billing': [
    `kubectl get pods -A
    kubectl get pods -n shop -A
    kubectl get Pods.v1. -n billing
    kubectl get serviceaccounts -n billing
    kubectl get nodes,cm -n billing
    kubectl get node/a cm/b -n billing
    kubectl get cm -n billing -o 'go-template={{.items}}'
    kubectl logs -n billing a --since-time 2026-01-01T00:00:00Z --tail 5
    sudo kubectl top pods -n shop --all-namespaces
    kubectl wait -n billing --for delete pod/a
    kubectl get -n shop --raw /apis/metrics.k8s.io/v1beta1/namespaces/billing/pods
    helm list -A
    helm history -n billing api`,
    `kubectl get pods,sa -n shop -o 'go-template={{.items}}'
    kubectl get nodes,pv -o wide
    kubectl describe node/a
    kubectl top nodes
    kubectl version
    kubectl get --raw /healthz
    helm list -n shop`,
  ],
  '@journal-read unit=db': [
    `journalctl -u db -o export
    journalctl -u db -b -1
    journalctl -u db _PID=7
    journalctl _SYSTEMD_UNIT=db.service
    journalctl -u api _PID=1 + _SYSTEMD_UNIT=db.service
    journalctl -u api --user-unit db
    journalctl -u system.slice
    journalctl -u 'sys*'
    systemctl status db
    systemctl status -n 0 -n 9999 db.service
    systemctl status 4711`,
    `journalctl -u api -b -1 -o export
    systemctl status api
    systemctl status db -n 0
    systemctl is-active db`,
  ],
  '@systemd-read unit=db': [
    `systemctl show -P Environment db
    systemctl status db -n 100
    systemctl cat 'd?'
    systemctl status 4711
    systemctl status --all`,
    `systemctl show -P MainPID api
    journalctl -u db`,
  ],
  '@docker-read container=db': [
    `docker inspect db
    docker container top db aux
    docker diff db
    docker logs 3f2a
    docker compose -f /srv/compose.yaml logs
    docker-compose logs postgres`,
    `docker logs --details api
    docker top api aux
    docker network ls`,
  ],
  '@host-health': [
    `ps -eo pid,wchan
    ps axjf
    ss -tn state established
    cat /proc/meminfo /proc/stat
    grep Mem /proc/meminfo`,
    `lsof -i
    cat /var/log/a`,
  ],
  '@file-read folder=/srv/keys': [
    `awk 1 /srv/keys/a
    diff /srv /var/log
    journalctl -D /srv
    docker compose --project-directory /srv ps
    find /srv -name a`,
    'awk 1 /srv/a',
  ],
};

describe('a narrower preset beside @triage', () => {
  for (const [preset, [caught, spared]] of Object.entries(cases)) {
    const policies = {
      refuse: policyOf([triage], [`worker ${preset}`]),
      ask: policyOf([triage, `?worker ${preset}`], []),
    };
    for (const [verdict, policy] of Object.entries(policies)) {
      const others = (text: string, expected: string, under = policy) =>
        lines(text).filter(
          (line) => decideByPolicy(under, parseCall(`worker ${line}`, [worker])).verdict !== expected,
        );
      it(`${verdict === 'ask' ? 'asking' : 'dropped'} ${preset} catches its reads in any spelling, and no others`, () => {
        assert.deepEqual(others(caught, 'allow', policyOf([triage], [])), []);
        assert.deepEqual(others(caught, verdict), []);
        assert.deepEqual(others(spared, 'allow'), []);
      });
    }
  }
});
