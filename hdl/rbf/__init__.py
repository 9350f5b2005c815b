"""The RBF array: one datapath, and a small rule for each way of learning.

Follow one vector, and read the files in this order.

1. `intake` copies its words into a buffer of `vectors`, and offers a *request* that names it.
2. `engine` hands the request to a *controller*: the rule for LEARN, `recognizer` for RECOGNIZE,
   and `host_port` for the rest. The controller asks for *jobs*, which `jobs` declares.
3. `scanner` turns a job into *steps*, one a cycle. A scan has a step for each *beat* (`lanes`
   components) of each *slot* (one neuron in every row).
4. `datapath` sends each step down the chain of rows, with that beat of the vector beside it.
5. Each `row` adds the beat to its neuron's `distance`. After the last beat a `judge` sees whether
   the neuron fires, may shrink its field, and passes on the better of it and the *match* so far.
6. `datapath` keeps the best match of all slots, and queues it as the job's *result*.
7. The recognizer gives that as the answer. A rule, such as `zisc`, decides from it whether to
   ask for one more job, which stores the vector as a neuron.
"""
