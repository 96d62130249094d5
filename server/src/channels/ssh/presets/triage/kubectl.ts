/** kubectl in every namespace and across the cluster. Kinds are listed, so no spelling of Secrets is among them. */
import type { PresetCommand } from '../../../../protocol/preset';
import type { Kind } from '../kinds';
import { listed, taking, words } from './notation';

/** Each entry is a kind's plural and its short names. */
function spellingsOf(resources: string): Set<string> {
  return new Set(
    listed(resources).flatMap((entry) => {
      const [plural = '', ...short] = entry.split(' ');
      return [plural, plural.replace(/ies$/, 'y').replace(/(?<=ss|us)es$|s$/, ''), ...short];
    }),
  );
}

/** Kinds that hold or stand for a secret are left out. */
const inNamespaces =
  spellingsOf(`all, pods po, deployments deploy, replicasets rs, statefulsets sts, daemonsets ds, jobs,
  cronjobs cj, replicationcontrollers rc, controllerrevisions, podtemplates, configmaps cm, events ev, services svc,
  endpoints ep, endpointslices, ingresses ing, networkpolicies netpol, horizontalpodautoscalers hpa,
  poddisruptionbudgets pdb, resourcequotas quota, limitranges limits, leases, persistentvolumeclaims pvc,
  csistoragecapacities, serviceaccounts sa, roles, rolebindings, resourceclaims, resourceclaimtemplates,
  volumesnapshots, verticalpodautoscalers vpa, podmetrics, gateways gtw gw, httproutes, grpcroutes, virtualservices vs,
  destinationrules dr, serviceentries, certificates cert certs, certificaterequests, issuers, orders, challenges,
  servicemonitors, podmonitors, prometheusrules, prometheuses, alertmanagers, rollouts ro, scaledobjects,
  targetgroupbindings, ciliumnetworkpolicies cnp`);

const clusterWide = spellingsOf(`nodes no, namespaces ns, componentstatuses cs, ingressclasses, servicecidrs,
  ipaddresses ip, priorityclasses pc, runtimeclasses, persistentvolumes pv, storageclasses sc, volumeattachments,
  csidrivers, csinodes, clusterroles, clusterrolebindings, certificatesigningrequests csr,
  customresourcedefinitions crd crds, apiservices, mutatingwebhookconfigurations, validatingwebhookconfigurations,
  validatingadmissionpolicies, validatingadmissionpolicybindings, flowschemas, prioritylevelconfigurations,
  resourceslices, deviceclasses, volumeattributesclasses vac, volumesnapshotclasses, volumesnapshotcontents,
  nodemetrics, gatewayclasses, clusterissuers, nodepools, nodeclaims`);

/** `Deployment` and `deployments.v1.apps` are both deployments. */
const bareKind = (text: string) => /^([a-z]+)(\.[a-z\d.-]*)?$/i.exec(text)?.[1]?.toLowerCase() ?? '';

export const isClusterWide = (kind: string) => clusterWide.has(bareKind(kind));
const isKind = (text: string) => inNamespaces.has(bareKind(text)) || isClusterWide(text);

/** Whole paths, since `--raw` reaches any object, and through a proxy any port. */
const rawPaths = [
  /^\/(healthz|livez|readyz)(\/[a-z-]+)?(\?verbose(=\w+)?)?$/,
  /^\/(version|metrics|api|apis)$/,
  /^\/apis\/(custom\.|external\.)?metrics\.k8s\.io(\/\w[\w.-]*)*\/?$/,
  /^\/api\/v1\/nodes\/\w[\w.-]*\/proxy\/(healthz|stats\/summary|metrics(\/(cadvisor|resource|probes))?)$/,
];

export const kubectlKinds: [string, Kind][] = [
  [
    '<kube-kind>',
    { accepts: isKind, example: 'pods', words: 'a listed kind (most built-in ones, but never secrets)' },
  ],
  [
    '<kube-path>',
    {
      accepts: (text) => rawPaths.some((path) => path.test(text)),
      example: '/healthz',
      words: 'a path for health, the version or metrics',
    },
  ],
  [
    '<kube-object>',
    {
      accepts: (text) => isKind(/^([^/]+)\/\w[\w.@:-]*$/.exec(text)?.[1] ?? ''),
      example: 'pod/probe',
      words: 'KIND/NAME of a listed kind',
    },
  ],
];

const objects = {
  first: { list: ['<kube-kind>', '<kube-object>'] },
  each: ['<name>', '<kube-object>'],
  min: 1,
};
const everywhere = '-A --all-namespaces';
const selector = { '-l --selector': '<text>' };
const selectors = { ...selector, '--field-selector': '<text>' };

/** The `-file` formats are left out. A template's functions reach nothing but the object. */
const formats = words('jsonpath jsonpath-as-json go-template template').flatMap((name) => [
  name,
  `${name}=*`,
]);
const output = {
  '-o --output': [...words('wide json yaml kyaml name custom-columns=*'), ...formats],
  '--template': '<text>',
};

const connection = {
  program: 'kubectl',
  style: 'go' as const,
  options: { ...taking('<name>', '-n --namespace, --request-timeout'), '--context': '$context' },
  required: ['--context'],
};

export const kubectl: PresetCommand = {
  ...connection,
  verbs: [
    {
      names: ['get'],
      flags:
        listed(`${everywhere}, -w --watch --watch=false, --watch-only, --output-watch-events, --no-headers, --show-labels,
          --show-kind, --show-managed-fields, --ignore-not-found`),
      options: {
        ...selectors,
        ...output,
        ...taking('<text>', '--sort-by, -L --label-columns'),
        '--chunk-size': '<number>',
        '--subresource': ['status', 'scale'],
      },
      operands: objects,
    },
    {
      names: ['describe'],
      flags: listed(`${everywhere}, --show-events --show-events=false`),
      options: selector,
      operands: objects,
    },
    {
      names: ['logs'],
      flags:
        listed(`-f --follow --follow=false, -p --previous --previous=false, --timestamps, --prefix, --all-containers, --all-pods,
          --ignore-errors`),
      options: {
        ...selector,
        ...taking('<name>', '-c --container, --since, --pod-running-timeout'),
        ...taking('<number>', '--tail, --limit-bytes, --max-log-requests'),
        '--since-time': '<text>',
      },
      operands: { first: ['<name>', '<kube-object>'], each: '<name>', max: 2 },
    },
    {
      names: ['events'],
      flags: listed(`${everywhere}, -w --watch, --no-headers`),
      options: { ...output, '--for': '<kube-object>', '--types': '<text>' },
    },
    {
      names: listed('top pod, top pods, top po'),
      flags: listed(`${everywhere}, --containers, --no-headers, --sum`),
      options: { ...selectors, '--sort-by': ['cpu', 'memory'] },
      operands: { each: '<name>', max: 1 },
    },
    {
      names: listed('top node, top nodes, top no'),
      flags: listed('--no-headers, --show-capacity'),
      options: { ...selector, '--sort-by': ['cpu', 'memory'] },
      operands: { each: '<name>', max: 1 },
    },
    {
      names: ['rollout status'],
      flags: ['-w --watch --watch=false'],
      options: { ...selector, ...taking('<name>', '--revision, --timeout') },
      operands: objects,
    },
    {
      names: ['rollout history'],
      options: { ...selector, ...output, '--revision': '<number>' },
      operands: objects,
    },
    {
      names: ['wait'],
      flags: listed(`${everywhere}, --all`),
      options: { ...selectors, ...taking('<text>', '--for, --timeout') },
      operands: objects,
    },
    // These two ask about a kind, and read no object of it.
    {
      names: ['auth can-i'],
      flags: listed(`${everywhere}, --list, --no-headers, -q --quiet`),
      options: taking('<name>', '--subresource, --as, --as-group'),
      operands: { each: '<text>', max: 2 },
    },
    {
      names: ['explain'],
      flags: ['--recursive'],
      options: { '--api-version': '<object>' },
      operands: { each: '<name>', min: 1, max: 1 },
    },
    {
      names: ['api-resources'],
      flags: listed('--namespaced --namespaced=false, --no-headers'),
      options: {
        ...taking('<text>', '--api-group, --verbs, --categories, --sort-by'),
        '-o --output': words('wide name json yaml'),
      },
    },
    { names: ['version'], flags: ['--client', '--short'], options: { '-o --output': ['json', 'yaml'] } },
    { names: ['auth whoami'], options: output },
    // Not `config view`, which prints what a login plugin is given, nor `cluster-info dump`, which can write files.
    { names: listed('cluster-info, api-versions, config current-context, config get-clusters') },
    {
      names: ['config get-contexts'],
      flags: ['--no-headers'],
      options: { '-o --output': 'name' },
      operands: { each: '<name>' },
    },
  ],
};

export const kubectlRaw: PresetCommand = {
  ...connection,
  verbs: [{ names: ['get'], options: { '--raw': '<kube-path>' }, required: ['--raw'] }],
};

/** Helm keeps releases in Secrets. These print their names, versions and states, and none of their values. */
export const helm: PresetCommand = {
  program: 'helm',
  style: 'go',
  options: { '-n --namespace': '<name>', '--kube-context': '$context' },
  required: ['--kube-context'],
  verbs: [
    {
      names: ['list', 'ls'],
      flags: listed(
        `${everywhere}, -a --all, -d --date, -r --reverse, -q --short, --deployed, --failed, --pending, --no-headers`,
      ),
      options: taking('<text>', '-f --filter, -m --max, -o --output'),
    },
    {
      names: ['history', 'hist'],
      options: taking('<name>', '--max, -o --output'),
      operands: { each: '<name>', min: 1, max: 1 },
    },
  ],
};
