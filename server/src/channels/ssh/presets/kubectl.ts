import type { Preset } from '../../../protocol/preset';

/** Kinds that live in a namespace. Secrets are left out, and so is whatever spans the cluster. */
const kinds =
  `pods pod po deployments deployment deploy services service svc events event ev replicasets replicaset rs
  statefulsets statefulset sts daemonsets daemonset ds jobs job cronjobs cronjob cj ingresses ingress ing endpoints ep
  endpointslices endpointslice configmaps configmap cm horizontalpodautoscalers horizontalpodautoscaler hpa
  persistentvolumeclaims persistentvolumeclaim pvc poddisruptionbudgets poddisruptionbudget pdb networkpolicies
  networkpolicy netpol resourcequotas resourcequota quota limitranges limitrange deployments.apps deployment.apps
  all`.split(/\s+/);

const named = kinds.map((kind) => `${kind}/*`);
const objects = { first: { list: [...kinds, ...named] }, each: { list: ['<name>', ...named] }, min: 1 };
const selector = { '-l --selector': '<text>' };

/** The `-file` formats and Go templates, which reach beyond the object, are left out. */
const output = { '-o --output': ['wide', 'json', 'yaml', 'name', 'jsonpath=*', 'custom-columns=*'] };

export const kubectlRead: Preset = {
  name: 'kubectl-read',
  summary: 'Read Kubernetes workloads, config maps, events and logs with kubectl, but no Secret objects',
  class: 'read',
  sudo: true,
  parameters: {
    namespace: { kind: 'name', words: 'in the namespace $' },
    context: { kind: 'name', words: 'in the context $', optional: true },
    'max-since': { kind: 'age', words: 'with logs going back $', default: '*' },
  },
  commands: [
    {
      program: 'kubectl',
      style: 'go',
      options: { '-n --namespace': '$namespace', '--context': '$context', '--request-timeout': '<name>' },
      required: ['--namespace', '--context'],
      verbs: [
        {
          names: ['get'],
          flags: ['-w --watch', '--no-headers', '--show-labels', '--show-kind', '--ignore-not-found'],
          options: {
            ...selector,
            ...output,
            '--field-selector': '<text>',
            '--sort-by': '<text>',
            '-L --label-columns': '<text>',
          },
          operands: objects,
        },
        {
          names: ['describe'],
          flags: ['--show-events --show-events=false'],
          options: selector,
          operands: objects,
        },
        {
          names: ['logs'],
          flags: [
            '-f --follow',
            '-p --previous',
            '--timestamps',
            '--prefix',
            '--all-containers',
            '--all-pods',
          ],
          options: {
            ...selector,
            '-c --container': '<name>',
            '--since': '$max-since',
            '--tail': '<number>',
            '--limit-bytes': '<number>',
            '--max-log-requests': '<number>',
          },
          required: ['--since'],
          operands: { first: ['<name>', ...named], each: '<name>', max: 2 },
        },
        {
          names: ['events'],
          flags: ['-w --watch', '--no-headers'],
          options: { ...output, '--for': named, '--types': '<text>' },
        },
        {
          names: ['top pod', 'top pods', 'top po'],
          flags: ['--containers', '--no-headers', '--sum'],
          options: { ...selector, '--sort-by': ['cpu', 'memory'] },
          operands: { each: '<name>', max: 1 },
        },
        {
          names: ['rollout status', 'rollout history'],
          flags: ['-w --watch --watch=false'],
          options: { '--revision': '<number>', '--timeout': '<name>' },
          operands: objects,
        },
      ],
    },
  ],
};
