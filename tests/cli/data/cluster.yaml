# A cluster as people write it by hand.
AWSTemplateFormatVersion: 2010-09-09
Parameters:
  GpuType:
    Type: String
    Default: g6e.12xlarge
  Share:
    Type: String
    Default: "yes"
  Subnet:
    Type: AWS::EC2::Subnet::Id
Mappings:
  Gpus:
    g6e.12xlarge: {Last: 3, Count: 4}
    g6e.48xlarge: {Last: 7, Count: 8}
    g6e.xlarge: {Last: 3, Count: 4}
Conditions:
  Shares: !Equals [!Ref Share, "yes"]
Resources:
  Cluster:
    Type: AWS::PCS::Cluster
    Properties:
      Name: research
      Size: SMALL
      Scheduler:
        Type: SLURM
        Version: 26.05
      Networking:
        SubnetIds: [!Ref Subnet]
  Serving:
    Type: AWS::PCS::ComputeNodeGroup
    Properties:
      Name: serving
      ClusterId: !GetAtt Cluster.Id
      InstanceConfigs:
        - InstanceType: !Ref GpuType
      SlurmConfiguration:
        GresCustomSettings:
          - Name: gpu
            Type: L40S
            File: !Sub
              - /dev/nvidia[0-${Last}]
              - Last: !FindInMap [Gpus, !Ref GpuType, Last]
          - !If
            - Shares
            - Name: shard
              Count: 32
            - !Ref AWS::NoValue
        SlurmCustomSettings:
          - ParameterName: Weight
            ParameterValue: 10
          - ParameterName: Gres
            ParameterValue: !Sub
              - gpu:L40S:${Count}${Shards}
              - Count: !FindInMap [Gpus, !Ref GpuType, Count]
                Shards: !If [Shares, ",shard:32", ""]
